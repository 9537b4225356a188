"""Structure learning: runs the searches on a dataset and computes edge statistics."""
