#!/usr/bin/env bash
# Times `cargo install` from nothing: the README's two commands on the committed tree, beside an earlier commit's one.
#     bench/install.sh COMMIT
set -euo pipefail
cd "$(dirname "$0")/.."
earlier=${1:?name the commit to compare with}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# measure NAME COMMIT [FLAG...]
measure() {
  local tree TIMEFORMAT="| $1 | %0R s | %0U s |"
  tree=$(mktemp -d -p "$scratch")
  git archive "$2" | tar -xC "$tree"
  # Downloads are not timed.
  cargo fetch --quiet --locked --manifest-path "$tree/Cargo.toml"
  time cargo install --quiet --locked --root "$tree/installed" --target-dir "$tree/target" --path "$tree/crates/aontu" "${@:3}"
  rm -rf "$tree"
}

printf '| Install | Clock | User CPU |\n|---|---|---|\n'
{
  measure "$earlier" "$earlier"
  measure "the first command" HEAD --no-default-features --features cli,mimalloc
  measure "the whole install" HEAD
} 2>&1
