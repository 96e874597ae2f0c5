#!/usr/bin/env bash
# Python environments whose pins exclude each other: the agent frameworks with their OpenTelemetry instrumentations, the
# LiteLLM proxy, and FastMCP. The exporter is in none: the tests put the tree's own on PYTHONPATH.
# To move the pins:
#   uv pip compile .ci/programs/NAME.in --no-header --no-annotate -o .ci/programs/NAME.txt
set -euo pipefail
cd "$(dirname "$0")/../.."

for name in frameworks litellm fastmcp; do
    pins=.ci/programs/$name.txt
    home=.programs/$name
    cmp -s "$pins" "$home/installed.txt" && continue

    [ -x "$home/bin/python" ] || .venv/bin/uv venv --quiet --python .venv/bin/python "$home"
    .venv/bin/uv pip sync --quiet --python "$home/bin/python" "$pins"
    cp "$pins" "$home/installed.txt"
done
