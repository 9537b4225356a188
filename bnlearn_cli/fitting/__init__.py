"""The pipeline of `fit`, from a data table to a network."""
