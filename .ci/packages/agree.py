"""agree.py AONTU REPLAY.mjs SHARED: Python, Node and the command line must decide every call alike.

The calls are the inbox agent's, and where SHARED is there, its memory cases and its tool corpus.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aontu_guard import Guard, RegistryError, ResultWithheld

Line = dict[str, Any]
aontu, node_replay, shared = sys.argv[1], sys.argv[2], Path(sys.argv[3])


def lines_of(text: str) -> list[Line]:
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def run(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=False).stdout


def cases() -> Iterator[tuple[str, list[Line]]]:
    """Each registry's text, with a trace."""
    inbox = Path(__file__).parents[2] / "use-cases/inbox-agent"
    yield (inbox / "registry.aon").read_text(), lines_of((inbox / "monday.jsonl").read_text())
    if not shared.is_dir():
        return
    for case in lines_of((shared / "conformance/next/memory.jsonl").read_text()):
        if case["argv"][0] == "replay":
            yield case["files"][case["argv"][1]], lines_of(case["files"][case["argv"][2]])
    corpus = list(enumerate(lines_of((shared / "tool-corpus/tools.jsonl").read_text())))
    tools = json.dumps({"tools": [{**entry["tool"], "name": f"t{n}"} for n, entry in corpus]})
    calls = [{"tool": f"t{n}", "arguments": call["arguments"]} for n, entry in corpus for call in entry["calls"]]
    yield run(aontu, "tools", "import", "-", given=tools), calls


def in_python(guard: Guard, lines: list[Line]) -> list[list[Any]]:
    """It leaves in `lines` what a program could have done: it has the real clock, and runs only what is allowed."""
    chat, sessions, decisions = guard.conversation(), {}, []
    for line in lines:
        for key in ("time", "expect", "cwd"):
            line.pop(key, None)
        if "conversation" in line:
            if "session" in line:
                sessions[line["conversation"]] = line["session"]
            chat = guard.conversation(sessions.get(line["conversation"]), id=line["conversation"])
        elif "said" in line:
            chat.said(line["said"])
        else:
            line["text"] = json.dumps(line.get("arguments", {}))
            decision = chat.decide(line["tool"], line.get("arguments"), approved=line.get("approved", False))
            decisions.append([decision.decision, decision.code, decision.rules, decision.message])
            if not decision.allowed:
                line.pop("result", None)
            try:
                if "result" in line:
                    chat.observe(decision, line["result"], failed=line.get("error", False))
            except ResultWithheld as withheld:
                decisions[-1][1] = withheld.code
    return decisions


with tempfile.TemporaryDirectory() as folder:
    traces, answers = [], []
    for number, (text, lines) in enumerate(cases()):
        registry = Path(folder, f"{number}.aon")
        registry.write_text(text)
        try:
            python = in_python(Guard(registry, remote=True), lines)
        except RegistryError:
            python = []
        trace = "\n".join(map(json.dumps, lines))
        command_line = lines_of(run(aontu, "replay", "--format", "jsonl", str(registry), "-", given=trace))
        assert [[one["decision"], one["code"], one["rules"]] for one in command_line] == [one[:3] for one in python], (
            text
        )
        if python:
            traces.append({"registry": str(registry), "lines": lines})
            answers.append(python)
    assert json.loads(run("node", node_replay, given=json.dumps(traces))) == answers
    counts = {word: sum(one[0] == word for trace in answers for one in trace) for word in ("allow", "ask", "refuse")}
    assert all(counts.values()), counts
    print(f"Python, Node and the command line agree on {len(traces)} registries: {counts}")
