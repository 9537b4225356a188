"""Data structures for raw tables, read options, variables and integer-coded datasets."""
