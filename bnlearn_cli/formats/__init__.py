"""Networks to files and back."""
