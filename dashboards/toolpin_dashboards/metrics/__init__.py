"""What `/metrics` serves. The server feeds it, and a scrape only reads what it was fed."""

from toolpin_dashboards.metrics.endpoint import Metrics
from toolpin_dashboards.metrics.service import Health

__all__ = ["Health", "Metrics"]
