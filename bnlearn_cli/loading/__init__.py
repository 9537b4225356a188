"""Read data into the variables of an existing model."""
