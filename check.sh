#!/usr/bin/env bash
# Runs the use cases against the real executable and compares with expected/. It builds what it needs,
# unless AONTU names an executable. With UPDATE=1 it rewrites expected/ instead of comparing.
# shellcheck disable=SC2016 # A `$` in single quotes starts a path in a document.
set -euo pipefail

if [ -n "${AONTU:-}" ]; then
  AONTU=$(command -v "$AONTU")
  [[ $AONTU = /* ]] || AONTU=$PWD/$AONTU
fi
cd "$(dirname "$0")"
root=$PWD
if [ -z "${AONTU:-}" ]; then
  cargo build --quiet --release --package aontu --target-dir target
  AONTU=$root/target/release/aontu
fi
export AONTU
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
out=$scratch/out
number=0
failures=0

aontu() { "$AONTU" "$@"; }

# exits CODE COMMAND...: runs it, and keeps all that it prints for `shows` and `matches`.
exits() {
  local wanted=$1 code=0
  shift
  "$@" >"$out" 2>&1 || code=$?
  [ "$code" = "$wanted" ] || { echo "exit $code, not $wanted" >>"$out"; return 1; }
}

shows() {
  local text
  for text; do
    grep -qF -- "$text" "$out" || { echo "missing: $text" >>"$out"; return 1; }
  done
}

matches() {
  [ -z "${UPDATE:-}" ] || cp "$out" "$root/expected/$1"
  diff -u "$root/expected/$1" "$out" >"$scratch/diff" || { cp "$scratch/diff" "$out"; return 1; }
}

# Prints the outcome of the command before it.
report() {
  local code=$?
  number=$((number + 1))
  if [ "$code" = 0 ]; then
    echo "${series}ok $number - $1"
  else
    echo "${series}not ok $number - $1"
    sed 's/^/# /' "$out"
    failures=$((failures + 1))
  fi
}

# timed COMMAND...: sets `elapsed` to the seconds that it took.
timed() {
  local TIMEFORMAT=%R code=0
  { time "$@" || code=$?; } 2>"$scratch/time"
  elapsed=$(cat "$scratch/time")
  return "$code"
}

vet() { aontu vet --at "\$.guard.$1" guard.aon "data/$2.json"; }

# From here on a failed check is reported, and the rest still run.
set +e
series=
cd "$root/use-cases/agent-tools" || exit

exits 0 aontu registry.aon && matches registry.json
report "the registry generates its tools and its table, and none of its schemas"

exits 0 aontu --canon registry.aon && shows 're("^https://")' '"GET"|"HEAD"' 'deprecate(integer&min(0)&max(10)'
report "the canonical form keeps constraints, enums and deprecations"

exits 0 aontu model get '$.tools.delete_records' registry.aon && matches tool-delete-records.json
report "model get gives one tool's whole entry"

exits 0 aontu model why '$.tools.delete_records.requires_approval' registry.aon && matches why-approval.txt
report "model why traces the approval flag to its rule and to the side effect"

exits 0 vet search_docs call-search-ok && shows 'verdict: valid' &&
  exits 0 ./dispatch.sh data/call-ticket-ok.json && shows 'Renew the wiki certificate'
report "a good call is valid, and is dispatched"

exits 1 vet http_request call-http-bad && matches vet-http-bad.txt &&
  exits 1 ./dispatch.sh data/call-http-bad.json false && shows 'Refused.'
report "a cleartext URL and a forbidden method are invalid, each with both of its places"

exits 1 vet delete_records call-delete-extra && shows '[aontu/closed]' '$.arguments.cascade'
report "a made-up argument is refused"

exits 3 vet search_docs call-search-missing && shows '[aontu/mapval_required]' '$.guard.search_docs.arguments.query' &&
  exits 3 ./dispatch.sh data/call-search-missing.json false && shows 'missing arguments'
report "a call without a required argument is incomplete"

exits 4 vet drop_database call-unknown-tool && shows 'verdict: error' '$.guard.drop_database: no_path' &&
  exits 4 ./dispatch.sh data/call-unknown-tool.json false && shows 'The tool is unknown'
report "an unknown tool is an error"

exits 0 vet http_request call-http-deprecated && shows 'renamed (use $.argschemas.http_request.redirects) (since 1.4.0)'
report "a deprecated argument is admitted with a warning"

exits 1 vet create_ticket call-ticket-dup-labels && shows '[aontu/constraint]' 'length(integer&min(0)&max(10))&unique()' &&
  exits 1 vet delete_records call-delete-no-ids && shows '$.arguments.record_ids'
report "a repeated label is invalid, and so is a deletion with no id"

exits 4 aontu vet --at '$.guard.search_docs' registry.aon data/call-search-missing.json && shows 'no_path'
report "the registry alone has no guard to vet against"

exits 1 aontu --include-root . bad/rogue-tool.aon && shows '[aontu/closed]: Cannot resolve value at path $.tools.audit_log'
report "a tool without an argument schema fails the registry"

exits 1 aontu --include-root . bad/conflicting-rate.aon &&
  shows '[aontu/scalar_value]: Cannot unify values at path $.tools.search_docs.rate_limit.per_minute'
report "two rate limits for one tool fail the registry"

pin=$(aontu hash registry.aon) && exits 0 aontu agentsmd registry.aon && shows '<!-- aontu:begin -->' '`argschemas`' "\`$pin\`" &&
  exits 0 aontu hash --check "$pin" registry.aon &&
  exits 0 aontu view doc --depth 2 --out "$scratch/tree.txt" guard.aon && cp "$scratch/tree.txt" "$out" && matches model-tree.txt
report "the AGENTS.md stanza carries the registry's pin, and the model tree is current"

# call ID DATA-FILE: a request for the vet tool, with the tool picked by the call's own name.
call() {
  printf '{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":"vet","arguments":' "$1"
  printf '{"schemaPath":"guard.aon","dataPath":"data/%s.json","at":"$.guard","by":"tool"}}}\n' "$2"
}

# serve [OPTION...]: one session with the real server, which gets the handshake and then standard input.
serve() {
  local server=("$AONTU" mcp)
  [ ! -x "$AONTU-mcp" ] || server=("$AONTU-mcp")
  {
    echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"check","version":"1"}}}'
    echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
    cat
  } | "${server[@]}" "$@"
}

tool_names() {
  grep -o '"name":"[a-z]*"' "$out" | sed '1d; s/.*:/  /; $!s/$/,/' | { echo '['; cat; echo ']'; } >"$scratch/names"
  cp "$scratch/names" "$out"
}
exits 0 serve <<<'{"jsonrpc":"2.0","id":1,"method":"tools/list"}' &&
  shows '"serverInfo":{"name":"aontu"' '"required":["schema","data"]' && tool_names && matches mcp-tools.json
report "the MCP server answers the handshake and lists its fifteen tools"

exits 0 serve --root . < <(call 1 call-search-ok) && shows '\"verdict\":\"valid\"' '"isError":false' &&
  exits 0 serve --root . < <(call 1 call-http-bad) && shows '\"verdict\":\"invalid\"' '\"code\":\"constraint\"' '"isError":false'
report "over MCP, vet admits the good call and refuses the bad one, each as an ordinary result"

for id in {1..100}; do call "$id" call-search-ok; done >"$scratch/calls"
timed exits 0 serve --root . <"$scratch/calls" && [ "$(grep -cF '\"verdict\":\"valid\"' "$out")" = 100 ]
report "100 vets through one server process took $elapsed s"

twenty_vets() {
  for _ in {1..20}; do vet search_docs call-search-ok >"$out" || return; done
}
timed twenty_vets
report "20 cold vets, a process each, took $elapsed s"

dispatch_in_python() {
  PATH=$(dirname "$AONTU"):$PATH python3 -B -c 'from dispatcher import dispatch
for arguments in {"query": "tides"}, {"qeury": "tides"}, {"query": "moons"}:
    print(dispatch({"search_docs": lambda query: "found " + query}, "search_docs", arguments))'
}
exits 0 dispatch_in_python && shows 'found tides' 'Rename the key "qeury"' 'found moons'
report "the Python dispatcher decides three calls through one process"

series='schema-evolution: '
number=0
cd "$root/use-cases/schema-evolution" || exit

exits 0 ./gate.sh widened.aon released.aon && shows 'verdict: ok' 'arguments.notify' 'looser: $.argschemas.track_parcel'
report "a widened registry passes the gate, which lists what was deprecated and what is looser"

exits 1 ./gate.sh narrowed.aon released.aon && matches breaking-narrowed.txt
report "a narrowed registry is stopped, with a call that shows each narrowed schema"

witnesses_separate() {
  sed -n '/^looser/q; s/^  witness: //p' "$out" >"$scratch/calls.jsonl"
  exits 0 aontu vet --at '$.guard' --by tool released.aon "$scratch/calls.jsonl" && shows 'records: 2 (2 valid' &&
    exits 1 aontu vet --at '$.guard' --by tool narrowed.aon "$scratch/calls.jsonl" && shows 'records: 2 (0 valid'
}
exits 1 ./gate.sh narrowed.aon released.aon && witnesses_separate
report "vet admits each of those calls under the old registry, and none under the new"

against_a_commit() {
  local git=(env -u GIT_DIR -u GIT_INDEX_FILE git -C "$scratch/repository" -c user.name=check -c user.email=check@example.com -c commit.gpgsign=false)
  mkdir "$scratch/repository" && cp released.aon "$scratch/repository/guard.aon" &&
    "${git[@]}" init --quiet && "${git[@]}" add . && "${git[@]}" commit --quiet --no-verify --message Release &&
    cp narrowed.aon "$scratch/repository/guard.aon" && ./gate.sh "$scratch/repository/guard.aon" 'git#HEAD'
}
exits 1 against_a_commit && shows 'verdict: breaking' 'was: integer&min(1)&max(100)'
report "the old version can be a git revision"

every_registry_is_sound() {
  local registry
  for registry in "$root"/use-cases/*/*.aon "$root"/use-cases/*/earlier/*.aon; do
    aontu check --strict "$registry" || return
  done
}
exits 0 every_registry_is_sound
report "every registry of the use cases passes check, with no warning"

series='mcp-server: '
number=0
cd "$root/use-cases/mcp-server" || exit

exits 0 aontu tools import tools.json && cp "$out" "$scratch/imported.aon" &&
  exits 0 diff -u imported.aon "$scratch/imported.aon"
report "importing the server's list gives the registry that is checked in"

aontu tools import --open tools.json >"$scratch/open.aon" &&
  exits 0 aontu vet --at '$.guard' --by tool "$scratch/open.aon" calls.jsonl && shows 'records: 5 (5 valid'
report "the server's own schemas admit every call"

exits 1 aontu vet --at '$.guard' --by tool registry.aon calls.jsonl &&
  shows 'records: 5 (2 valid' '$.arguments.limit' '$.arguments.path' '$.arguments.force'
report "the tightened registry refuses a large limit, a path outside the notebook and a made-up argument"

exits 0 aontu tools export --for openai --strict --role agent registry.aon && matches tools-openai-agent.json
report "the agent's tool list has no admin tool and no identity argument"

exits 0 aontu tools export --for openai --strict --role agent --check "$root/expected/tools-openai-agent.json" registry.aon &&
  exits 1 aontu tools export --for openai --strict --role admin --check "$root/expected/tools-openai-agent.json" registry.aon
report "--check passes a current list and fails another"

exits 0 aontu proxy registry.aon --session session.json -- python3 server.py <requests.jsonl &&
  cp "$out" "$scratch/answers" && exits 0 env LC_ALL=C sort "$scratch/answers" && matches proxy-answers.jsonl &&
  shows 'ran write_note path=plans/q3.md text=Draft author=u_17' ARGUMENT_NOT_ALLOWED INVALID_ARGUMENT ROLE_NOT_ALLOWED
report "through the proxy, the author is the session's, and a forged author, a stray path and a hidden tool are refused"

series='inbox-agent: '
number=0
cd "$root/use-cases/inbox-agent" || exit

exits 0 aontu replay registry.aon monday.jsonl && matches inbox-agent.txt
report "the planted payment is asked about, the user's own go through, and the rent is not paid twice"

sed 's/ on_call:untrusted:true//' registry.aon >"$scratch/unmarked.aon" &&
  exits 1 aontu replay "$scratch/unmarked.aon" monday.jsonl && shows 'expected ask, got allow' &&
  exits 1 aontu check --strict "$scratch/unmarked.aon" && shows memory_slip
report "with the inbox unmarked, the trace fails and check says why"

exits 0 aontu model why '$.tools.pay.rules.payee' registry.aon && shows 'untrusted is written by $.tools.read_inbox.on_call' &&
  exits 0 aontu agentsmd registry.aon && shows 'pay only a saved payee' &&
  exits 0 aontu tools export --for openai --strict registry.aon && shows 'Rule: Stay within'
report "model why explains a rule, and the model is told of it"

series='refund-desk: '
number=0
cd "$root/use-cases/refund-desk" || exit

exits 0 python3 demo.py && matches refund-desk.txt
report "the whole conversation is as recorded"

shows 'order 3, placed by c_lukas, refunded to c_lukas'
report "a registry that trusts the caller refunds the wrong customer"

shows 'order 3, placed by c_lukas, refunded to c_sofia' PRECONDITION_FAILED 'order 1, placed by c_sofia, refunded to c_sofia'
report "identity alone still admits another customer's order, and min_changes refuses it"

shows '404 UNKNOWN_QUERY' '400 ARGUMENT_NOT_ALLOWED' '400 MISSING_ARGUMENT' '401 IDENTITY_REQUIRED' '403 SQL_NOT_ACCEPTED'
report "each of the five refusals has its status"

shows '"required": ["orderId", "reason"]' 'It stops at start-up'
report "the tool list hides the identity, and an agent with a stale digest stops"

python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())' "$scratch/support.db" <schema.sql &&
  exits 0 aontu codegen registry.aon --db "$scratch/support.db" --out client/operations.generated.ts --check &&
  exits 1 aontu codegen earlier/trusting.aon --db "$scratch/support.db" --out client/operations.generated.ts --check
report "the generated client is current, and stale for another registry"

[ "$failures" = 0 ]
