"""packages.py NAME REGISTRY SCHEMAS CALLS: the table's rows for Python. Only calls that all admit are timed."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jsonschema_rs
from aontu_guard import Guard
from models import model

ROUNDS = 15
name, registry, schemas_file, calls_file = sys.argv[1:]
schemas = {tool: call["properties"]["arguments"] for tool, call in json.loads(Path(schemas_file).read_text()).items()}
decide, loads = Guard(registry).conversation().decide, json.loads
models = {tool: model(schema) for tool, schema in schemas.items()}
validators = {tool: jsonschema_rs.Draft202012Validator(schema) for tool, schema in schemas.items()}


def is_admitted(tool: str, text: str) -> bool:
    try:
        models[tool].model_validate_json(text)
    except ValueError:
        return False
    return decide(tool, text).allowed and validators[tool].is_valid(loads(text))


lines = map(loads, Path(calls_file).read_text().strip().split("\n"))
every = [(call["tool"], json.dumps(call["arguments"], ensure_ascii=False, separators=(",", ":"))) for call in lines]
texts = [call for call in every if is_admitted(*call)]
objects = [(tool, loads(text)) for tool, text in texts]
assert len(texts) > 0.9 * len(every), len(texts)


def rows(source: str, unit: str, jobs: dict[str, Callable[[], float]]) -> None:
    rounds = [[job() for job in jobs.values()] for _ in range(ROUNDS)]
    costs = [statistics.median(costs) for costs in zip(*rounds, strict=True)]
    for program, cost in zip(jobs, costs, strict=True):
        print(f"| {name} | {source} | {program} | {cost:.{int(cost < 99)}f} {unit} | {cost / costs[0]:.2f}x |")


def each(calls: list[tuple[str, Any]], statement: str) -> Callable[[], float]:
    """The statement stands in the loop itself, so that no program pays for a call of ours."""
    scope = {**globals(), "calls": calls}
    exec(f"def loop():\n for tool, sent in calls: {statement}", scope)  # noqa: S102 - the statements are below

    def timed() -> float:
        start = time.perf_counter_ns()
        scope["loop"]()
        return (time.perf_counter_ns() - start) / len(calls)

    return timed


def cold(statement: str) -> Callable[[], float]:
    setup = f"import json, time; schemas = json.load(open({schemas_file!r})); start = time.perf_counter()"
    command = [sys.executable, "-c", f"{setup}; {statement}; print(time.perf_counter() - start)"]
    return lambda: 1000 * float(subprocess.check_output(command, cwd=Path(__file__).parent))


rows(
    "text",
    "ns",
    {
        "Python `decide`": each(texts, "decide(tool, sent).allowed"),
        "the same, and `.arguments`": each(texts, "decide(tool, sent).arguments"),
        "pydantic": each(texts, "models[tool].model_validate_json(sent)"),
        "jsonschema-rs": each(texts, "validators[tool].is_valid(loads(sent))"),
    },
)
rows(
    "objects",
    "ns",
    {
        "Python `decide`": each(objects, "decide(tool, sent).allowed"),
        "pydantic": each(objects, "models[tool].model_validate(sent)"),
        "jsonschema-rs": each(objects, "validators[tool].is_valid(sent)"),
    },
)
if len(schemas) < 10:
    define = "[model(call['properties']['arguments']) for call in schemas.values()]"
    rows(
        "import and open",
        "ms",
        {
            "Python": cold(f"from aontu_guard import Guard; Guard({registry!r})"),
            "pydantic": cold(f"from models import model; {define}"),
        },
    )
