#!/bin/bash
# Copies the libraries that the binary embeds out of node_modules, so that building needs no Node.
# With --check it only fails if a copy differs from the version in package.json.
set -euo pipefail
cd "$(dirname "$0")"

act='cp'
[[ ${1-} == --check ]] && act='cmp'
while read -r from to; do
    "$act" "node_modules/$from" "vendor/$to"
done <<'FILES'
uplot/dist/uPlot.iife.min.js uplot.min.js
uplot/dist/uPlot.min.css uplot.min.css
uplot/LICENSE uplot.LICENSE
idiomorph/dist/idiomorph.min.js idiomorph.min.js
idiomorph/LICENSE idiomorph.LICENSE
FILES
