"""Influence diagrams: policies and the value of information."""
