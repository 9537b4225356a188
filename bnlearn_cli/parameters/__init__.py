"""Parameter learning: counts, priors, EM and updates."""
