#!/usr/bin/env bash
# Installs axe-core, the accessibility checker that the browser tests run on every page.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=4.14.1
folder=.programs/axe
if ! grep -qs "\"version\": \"$version\"" "$folder/node_modules/axe-core/package.json"; then
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error "axe-core@$version"
fi
