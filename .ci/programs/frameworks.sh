#!/usr/bin/env bash
# A Python environment with the agent frameworks and their OpenTelemetry instrumentations. The exporter is not in it:
# the tests put the tree's own on PYTHONPATH. To move the pins:
#   uv pip compile .ci/programs/frameworks.in --no-header --no-annotate -o .ci/programs/frameworks.txt
set -euo pipefail
cd "$(dirname "$0")/../.."

pins=.ci/programs/frameworks.txt
home=.programs/frameworks
cmp -s "$pins" "$home/installed.txt" && exit

[ -x "$home/bin/python" ] || .venv/bin/uv venv --quiet --python .venv/bin/python "$home"
.venv/bin/uv pip sync --quiet --python "$home/bin/python" "$pins"
cp "$pins" "$home/installed.txt"
