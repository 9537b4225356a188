"""The network model: nodes, CPTs, priors and fit metadata."""
