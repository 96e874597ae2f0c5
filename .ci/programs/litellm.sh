#!/usr/bin/env bash
# The LiteLLM proxy, in an environment of its own because its pins exclude the frameworks'. To move the pins:
#   uv pip compile .ci/programs/litellm.in --no-header --no-annotate -o .ci/programs/litellm.txt
set -euo pipefail
cd "$(dirname "$0")/../.."

pins=.ci/programs/litellm.txt
home=.programs/litellm
cmp -s "$pins" "$home/installed.txt" && exit

[ -x "$home/bin/python" ] || .venv/bin/uv venv --quiet --python .venv/bin/python "$home"
.venv/bin/uv pip sync --quiet --python "$home/bin/python" "$pins"
cp "$pins" "$home/installed.txt"
