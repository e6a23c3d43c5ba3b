#!/usr/bin/env bash
# Lints and type-checks the browser's JavaScript, with the packages in FILESLAB_NODE_TOOLS.
# With --write, it formats the files first.
set -euo pipefail
CDPATH='' cd -- "$(dirname -- "$0")/../.."

export NODE_PATH=${FILESLAB_NODE_TOOLS:?Set it to the directory into which .ci/run installs them}/node_modules
PATH=$NODE_PATH/.bin:$PATH
prettier --log-level warn --print-width 100 "${1:---check}" src/fileslab/web/static/*.js
eslint --config tools/javascript/eslint.config.cjs src/fileslab/web/static
tsc --project tools/javascript
