"""The public functions, each in the module of its name. They check their arguments."""
