"""Reports the structure of model calls to a toolpin collector."""
