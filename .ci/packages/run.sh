#!/usr/bin/env bash
# Builds the two wheels and the npm package, installs them outside the checkout, and tests them there.
# It takes the folder of a virtual environment, and the executable to compare them with.
set -euo pipefail
python=$(realpath "$1")/bin
aontu=$(realpath "$2")
cd "$(dirname "$0")/../.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# These builds are not optimised: the release profile has its own step.
for crate in python aontu; do
  "$python/maturin" build --quiet --locked --profile dev --manifest-path "crates/$crate/Cargo.toml" --out "$scratch/wheels"
done
"$python/pip" install --quiet --no-deps --target "$scratch/site" "$scratch"/wheels/*.whl
"$scratch/site/bin/aontu" --version
export PYTHONPATH=$scratch/site PYTHONDONTWRITEBYTECODE=1
(cd "$scratch" && "$python/pytest" -q -p no:cacheprovider --import-mode=importlib "$checkout/crates/python/tests")
(cd "$scratch" && "$python/python" -m mypy.stubtest aontu_guard._native)

npm --prefix crates/node install --silent
for script in check build:native build:js; do
  npm --prefix crates/node run --silent "$script"
done
project=$scratch/node
mkdir -p "$project" "$scratch/python/tests"
cp -r crates/node/test .ci/packages/replay.mjs "$project"
cp crates/python/tests/policy.aon "$scratch/python/tests"
cp .ci/packages/package.json "$project"
archive=$(cd crates/node && npm pack --silent --pack-destination "$scratch")
cd "$project"
npm install --silent "$scratch/$archive"
node --test --test-reporter dot test/

# block FENCE: the README's first block that starts so.
block() {
  sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`\`\`/!p}" "$checkout/README.md"
}
block 'aon file=tools.aon' >tools.aon
block ts >readme.mts
node_modules/.bin/tsc --strict --module nodenext --target es2022 --types node readme.mts
grep -q decide readme.mjs
node readme.mjs

"$python/python" "$checkout/.ci/packages/agree.py" "$aontu" replay.mjs "$checkout/../shared"
