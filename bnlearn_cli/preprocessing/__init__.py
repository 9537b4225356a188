"""Converts a `DataTable` of raw columns to a `Dataset` of discrete variables."""
