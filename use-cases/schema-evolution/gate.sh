#!/bin/sh
# A CI step: gate.sh REGISTRY [OLD]
#
# It fails when REGISTRY would refuse a call that OLD admits, or when that cannot be decided. OLD is a file,
# or by default the same registry on the main branch.

# shellcheck disable=SC2016 # `$.guard` is a path in the document.
exec "${AONTU:-aontu}" breaking --against "${2:-git#origin/main}" --at '$.guard' --by tool \
  --allow-deprecated-removal "${1:?usage: gate.sh REGISTRY [OLD]}"
