import json
from collections.abc import Callable, Mapping
from subprocess import PIPE, Popen

VET = "aontu vet --at $.guard --by tool --no-fill --data-format jsonl --format jsonl guard.aon -"
vet = Popen(VET.split(), stdin=PIPE, stdout=PIPE, encoding="utf-8")


def dispatch(tools: Mapping[str, Callable[..., object]], tool: str, arguments: Mapping[str, object]) -> object:
    assert vet.stdin and vet.stdout
    print(json.dumps({"tool": tool, "arguments": arguments}), file=vet.stdin, flush=True)
    report = json.loads(vet.stdout.readline())
    return tools[tool](**arguments) if report["verdict"] == "valid" else {"refused": report["findings"]}
