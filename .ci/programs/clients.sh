#!/usr/bin/env bash
# Installs the coding clients that tests/integration/clients runs. It starts none of them.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages=(@github/copilot@1.0.102 @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3)
folder=.programs/clients
[ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && exit

rm -rf "$folder"
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
