"""Phases 1 to 4: the three-phase dependency analysis of Cheng et al. (2002), then orientation."""
