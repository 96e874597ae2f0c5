"""Imported once by the process that `forking` forks from: the slow imports, and the price table."""

import gc
from importlib import import_module

import genai_prices

for name in (
    "toolpin.cli",
    "toolpin.server.process",
    "toolpin.backend.remote",
    "toolpin_collector.mcp_catalog.listing",
    "toolpin_migrations.upgrading",
    "duckdb_sqlalchemy.alembic_impl",
    "jinja2",
    "pyarrow.dataset",
    "toolpin.cli.output",
    "apprise",
    "bm25s",
    "sklearn.cluster",
    "sklearn.feature_extraction.text",
    "matplotlib.figure",
    "matplotlib.backends.backend_svg",
    "pandas",  # pyarrow imports it on first use, where it is installed
):
    import_module(name)

genai_prices.calc_price(genai_prices.Usage(), "claude-sonnet-4-6")
gc.freeze()  # or each child would walk, and so copy, all of it
