"""The local models that regress a child on its parents, with few parameters per parent.

Each parent enters through a few additive *terms*: a linear one, followed by basis functions of
increasing frequency or by contrasts. A family's terms are selected by BIC.

- `LeastSquaresModel` treats any child as numeric with Gaussian noise. It needs no pass over the
  rows, so the search starts with it.
- `LinearModel` is for a continuous child. It adds interactions, heteroscedasticity and
  non-Gaussian noise.
- `ProbitModel` is for the rest. An ordered child has one ordinal regression. An unordered child has
  one regression per state, against the rarer states.
"""
