"""Imported once by the process that `forking` forks from: all that a command would load or compile on first use."""

import gc
from importlib import import_module
from pkgutil import walk_packages

import genai_prices
import sqlalchemy

from toolpin.views.pages import html
from toolpin.views.report import rendering

_OWN = ("toolpin", "toolpin_analysis", "toolpin_collector", "toolpin_migrations")
_NOT_LOADED = {"toolpin.__main__", "toolpin.run.spark", "toolpin_migrations.env"}  # these run something, or need Spark
_LIBRARIES = (
    "Stemmer",
    "apprise",
    "bm25s",
    "duckdb_sqlalchemy.alembic_impl",
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "pyarrow.acero",
    "pyarrow.dataset",
    "pydantic.v1",  # FastAPI imports it for the first route
    "sklearn.cluster",
    "sklearn.feature_extraction.text",
    "sklearn.linear_model",
)

for name in _LIBRARIES:
    import_module(name)
for package in _OWN:
    for module in walk_packages(import_module(package).__path__, f"{package}."):
        if module.name not in _NOT_LOADED:
            import_module(module.name)

for templates in (html._environment(), rendering.environment("html")):
    for name in templates.list_templates(["html"]):
        templates.get_template(name)

sqlalchemy.dialects.registry.load("duckdb")
genai_prices.calc_price(genai_prices.Usage(), "claude-sonnet-4-6")
gc.freeze()  # or each child would walk, and so copy, all of it
