"""The routes that take traffic. Each body passes the same limits, a reader, and one shared commit."""
