"""Graph types and algorithms. This package does not depend on data."""
