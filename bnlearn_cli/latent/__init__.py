"""Latent variables, which have no column in the data.

`classes` computes an initial imputation of each, from which EM on the whole network starts.
`factors` finds the groups of columns that indicate a latent factor.
"""

FACTOR_PREFIX = "Factor_"
