"""Causal effect identification and estimation."""
