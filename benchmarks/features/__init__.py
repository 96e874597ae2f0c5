"""One benchmark of every command, route and page. `python -m benchmarks.features --help` says how to run it."""
