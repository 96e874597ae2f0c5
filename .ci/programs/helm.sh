#!/usr/bin/env bash
# Helm, and an offline validator of Kubernetes manifests, for tests/integration/server. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."

helm=kubernetes-helm=4.2.0
validator=kubernetes-validate==1.37.0
home=.programs/helm
[ "$(cat "$home/installed" 2>/dev/null)" = "$helm $validator" ] && exit

if ! command -v micromamba >/dev/null; then
    echo "Skipped Helm: install micromamba to test the chart." >&2
    exit
fi
rm -rf "$home"
micromamba create --quiet --yes --prefix "$PWD/$home" --channel conda-forge "$helm"
.venv/bin/uv venv --quiet --python .venv/bin/python "$home/validator"
.venv/bin/uv pip install --quiet --python "$home/validator/bin/python" "$validator"
echo "$helm $validator" >"$home/installed"
