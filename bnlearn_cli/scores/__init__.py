"""Local models, the family score, and the conditional independence test derived from it."""
