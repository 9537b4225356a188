"""Checks of a network against data."""
