"""Checking a change of setup that was made without an experiment."""
