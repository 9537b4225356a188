"""Batched exact inference, on a junction tree that is built for each case.

Observed variables separate a network into *components* of unobserved ones, which are small in most
data rows even where the whole network is too dense for any junction tree. Each component is solved
by bucket elimination (Dechter 1999): one step per variable multiplies the factors that contain it
and sums it out, producing a *message* for a later step. A backward pass gives expected counts or
posterior samples.

CPTs and messages share one array of cells, so a factor is just an offset and strides, and entering
evidence copies nothing. Each cell holds one value per parameter *replicate*. The replicates share
all planning and indexing, and their arithmetic is vectorized.
"""
