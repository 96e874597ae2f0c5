"""Command line, settings, server assembly, schedule and demo traffic."""
