"""Classifiers, regressors and their evaluation."""
