"""Writes the dashboards: python -m toolpin_dashboards.grafana dashboards/grafana/dashboards"""

import argparse
from pathlib import Path

from toolpin_dashboards.grafana import dashboard_files

parser = argparse.ArgumentParser(prog="python -m toolpin_dashboards.grafana", description="Write the dashboards.")
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)
for name, text in dashboard_files().items():
    (folder / name).write_text(text, encoding="utf-8")
