"""Interval estimates, and pooling over imputations and over candidate graphs."""
