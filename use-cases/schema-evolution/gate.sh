#!/bin/sh
# A CI step: gate.sh REGISTRY [OLD]
#
# It fails when REGISTRY would not start, when its schemas or its policy would hold back a call that OLD allows,
# or when that cannot be decided. OLD is a file, or by default the same registry on the main branch.

exec "${AONTU:-aontu}" check --against "${2:-git#origin/main}" --allow-deprecated-removal \
  "${1:?usage: gate.sh REGISTRY [OLD]}"
