"""Writing advice into a coding client's own settings, and taking it back."""
