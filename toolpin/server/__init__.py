"""`toolpin serve`: the collector, analysis jobs, pages and metrics in one process."""
