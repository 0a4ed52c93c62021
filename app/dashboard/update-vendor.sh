#!/bin/sh
# Copies the libraries pinned in package.json, and their licences, into static/vendor. Needs npm.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
vendor=$here/static/vendor
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$here/package.json" "$work"
(cd "$work" && npm install --silent --ignore-scripts --no-audit --no-package-lock)
cd "$work/node_modules"
rm -rf "$vendor"
mkdir -p "$vendor/licences"

# Browsers cannot resolve a bare "preact", and the source maps are left behind.
copy() { sed -e 's|from"preact"|from"./preact.js"|' -e '/^\/\/# sourceMappingURL=/d' "$1" >"$vendor/$2"; }
copy preact/dist/preact.mjs preact.js
copy preact/hooks/dist/hooks.mjs preact-hooks.js
copy htm/dist/htm.mjs htm.js
copy chart.js/dist/chart.umd.min.js chart.js
copy @dagrejs/dagre/dist/dagre.esm.js dagre.js
cp @fontsource-variable/inter/files/inter-latin-wght-normal.woff2 "$vendor/inter.woff2"

# Chart.js bundles @kurkle/color, and dagre bundles graphlib.
for package in preact htm chart.js @kurkle/color @dagrejs/dagre @dagrejs/graphlib @fontsource-variable/inter; do
    cp "$package"/LICENSE* "$vendor/licences/$(echo "$package" | tr -d @ | tr / -).txt"
done
