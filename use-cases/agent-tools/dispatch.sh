#!/bin/sh
# A dispatcher in miniature: dispatch.sh CALL.json [COMMAND...]
#
# It vets the call, and only a valid one reaches COMMAND, on its standard input. Any other gets an answer
# for the model, and vet's exit code.
set -u
aontu=${AONTU:-aontu}
guard=$(dirname "$0")/guard.aon

# Read once, so that what is dispatched is what was vetted.
call=$(cat -- "${1:?usage: dispatch.sh CALL.json [COMMAND...]}") || exit 2
shift
[ $# -gt 0 ] || set -- cat

# shellcheck disable=SC2016 # `$.guard` is a path in the document.
report=$(printf '%s\n' "$call" | "$aontu" vet --at '$.guard' --by tool "$guard" -)
verdict=$?

case $verdict in
  0)
    # The report may still hold warnings.
    printf '%s\n' "$report" >&2
    printf '%s\n' "$call" | "$@"
    exit
    ;;
  1) echo "Refused. Correct the call and try again." ;;
  3) echo "Not run. Send the call again with the missing arguments." ;;
  4) echo "Not run. The tool is unknown, or the registry is broken." ;;
  *) echo "Not run. The call could not be checked." ;;
esac
printf '%s\n' "$report"
exit "$verdict"
