"""Basis functions, least squares and the penalized GLM."""
