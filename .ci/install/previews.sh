#!/usr/bin/env bash
# Installs the Vite dev server that the preview tests hot-reload through.
set -euo pipefail

prefix="${VA_TEST_PROGRAMS:-$PWD/.programs}/previews"
version=8.4.6

# Kept out of bin/, so that it shadows nobody else's Node.
node="$prefix/node"
[ -x "$node/bin/node" ] || micromamba create -q -y -p "$node" -c conda-forge 'nodejs>=22.19,<23'
export PATH="$node/bin:$PATH"

grep -qs "\"version\": *\"$version\"" "$prefix/lib/node_modules/vite/package.json" ||
    npm install --global --prefix "$prefix" --no-audit --no-fund --loglevel error "vite@$version"
