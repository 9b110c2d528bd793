#!/usr/bin/env bash
# Tests the gateway among real clients, servers and PostgreSQL. It takes the folder of a virtual environment that has
# requirements.txt and pytest, and any arguments for pytest. AONTU names the executable.
set -euo pipefail
python=$(realpath "$1")/bin
shift
AONTU=$(realpath "$AONTU")
cd "$(dirname "$0")"

# The conformance suite needs Node.js 22. Debian's is older.
if ! node --eval 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then
  node=$(realpath -m ../../target/node)
  [ -x "$node/bin/node" ] || micromamba create --quiet --yes --prefix "$node" --channel conda-forge nodejs=22
  PATH=$node/bin:$PATH
fi
npm install --silent
npm run --silent check
PYTHONDONTWRITEBYTECODE=1 "$python/pytest" -q "$@"
