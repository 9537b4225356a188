"""The command-line interface. Commands import lazily, so that `--help` starts quickly."""
