#!/bin/sh
# Asks four questions of the model. Set AONTU if `aontu` is not on the PATH.
set -eu
cd "$(dirname "$0")"
aontu=${AONTU:-aontu}

echo "# Does the call meet the model, and did the model check it?"
"$aontu" vet --strict-coverage model.aon data.aon

echo "# What is the limit when a call gives none?"
"$aontu" model get '$.arguments.limit' model.aon

echo "# Where is that written?"
"$aontu" model why '$.arguments.limit' model.aon

echo "# The model's pin, which changes only when its meaning does:"
"$aontu" hash model.aon
