#!/usr/bin/env bash
# Installs the committed tree in the ways that users can, and runs each executable outside the checkout.
# shellcheck disable=SC2016 # A `$` in single quotes starts a path in a document.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# It admits a good call and refuses a bad one.
works() (
  cd "$(mktemp -d -p "$scratch")"
  echo 'tools: search: close({ tool: search, limit: integer & max(9) })' >tools.aon
  echo '{"tool": "search", "limit": 1}' | "$1/bin/aontu" vet --at '$.tools' --by tool tools.aon -
  refusal=$(echo '{"tool": "search", "limit": 10}' | "$1/bin/aontu" vet --at '$.tools' --by tool tools.aon -) && exit 1
  grep -q 'verdict: invalid' <<<"$refusal"
  "$1/bin/aontu" help language >/dev/null
)

# These builds are not optimised: the release profile has its own step.
install=(cargo install --quiet --debug --target-dir "$scratch/target")

# A repository of its own, since the checkout may be a shallow clone that cannot be fetched from.
git init --quiet "$scratch/repository"
git archive HEAD | tar -xC "$scratch/repository"
git -C "$scratch/repository" add --all --force
git -C "$scratch/repository" -c user.name=ci -c user.email=ci@example.invalid commit --quiet --message tree
"${install[@]}" --locked --root "$scratch/from-git" --git "file://$scratch/repository" aontu
works "$scratch/from-git"
"$scratch/from-git/bin/aontu-mcp" </dev/null

# The smaller install says what it lacks.
"${install[@]}" --locked --root "$scratch/small" --path crates/aontu --no-default-features --features cli,mimalloc
works "$scratch/small"
missing=$("$scratch/small/bin/aontu" proxy tools.aon -- cat 2>&1) && exit 1
grep -q 'not in this build' <<<"$missing"

cargo package --quiet --locked --workspace --exclude aontu-node --exclude aontu-python --no-verify --allow-dirty --target-dir "$scratch/packaged"
mkdir "$scratch/unpacked"
cd "$scratch/unpacked"
patches=()
for archive in "$scratch"/packaged/package/*.crate; do
  folder=$(basename "$archive" .crate)
  name=${folder%-*}
  tar -xzf "$archive"
  mv "$folder" "$name"
  # The packages name each other by version, and none is published.
  [ "$name" = aontu ] || patches+=(--config "patch.crates-io.$name.path='$PWD/$name'")
done
cp "$checkout/Cargo.lock" aontu/
"${install[@]}" --root "$scratch/from-package" --path aontu "${patches[@]}"
works "$scratch/from-package"
"$scratch/from-package/bin/aontu-mcp" </dev/null

# A program that embeds only the checker or the guard builds no command line and no server.
cd "$checkout"
embedded=$(cargo tree --locked --package aontu --no-default-features --edges normal,build --prefix none)
if grep -E '^(clap|tokio|rusqlite|axum|lsp-server) ' <<<"$embedded"; then exit 1; fi
cargo check --quiet --locked --package aontu --no-default-features --target-dir "$scratch/target"
