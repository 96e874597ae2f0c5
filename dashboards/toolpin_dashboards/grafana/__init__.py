"""Generates the committed Grafana dashboards. Needs grafana-foundation-sdk, a development dependency."""

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from toolpin_dashboards.grafana.agent import agent_dashboard
from toolpin_dashboards.grafana.collector import collector_dashboard
from toolpin_dashboards.grafana.fleet import fleet_dashboard


def dashboard_files() -> dict[str, str]:
    """Each file's text, by its name."""
    dashboards = {"fleet": fleet_dashboard(), "agent": agent_dashboard(), "collector": collector_dashboard()}
    encoder = JSONEncoder(indent=2, sort_keys=True, ensure_ascii=False)
    return {f"{name}.json": encoder.encode(dashboard) + "\n" for name, dashboard in dashboards.items()}
