#!/usr/bin/env bash
# Installs the TypeScript exporter's compiler and linters, and the Node SDKs that tests/integration/node runs.
set -euo pipefail
cd "$(dirname "$0")/../.."

list='process.argv.slice(1).flatMap((file) => Object.entries(require(file).devDependencies)).map((pin) => pin.join("@"))'
read -ra packages < <(node -p "$list.join(' ')" ./exporter-js/package.json ./tests/integration/node/package.json)
folder=.programs/node
if [ "$(cat "$folder/installed" 2>/dev/null)" != "${packages[*]}" ]; then
    rm -rf "$folder"
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error "${packages[@]}"
    echo "${packages[*]}" >"$folder/installed"
fi
[ -e exporter-js/node_modules ] || ln -sfn "../$folder/node_modules" exporter-js/node_modules
