"""Reads a file or a DataFrame into a `DataTable` of named columns."""
