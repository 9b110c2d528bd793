import asyncio
import collections
import enum
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from aontu_guard import Guard, RegistryError, ResultWithheld

REGISTRY = """
principal: []
memory: spent: keep: total
argschemas: {
  keep: close({ it: top })
  count: close({ n: integer, step: *1 | integer })
  spend: close({ amount: integer & min(1) })
  read: close({})
}
tools: spend: { on_call: spent: argument(amount), rules: budget: require: amount: max(sub(100, recall(spent))) }
tools: read: returns: { ok: true }
"""


@pytest.fixture
def chat():
    return Guard.from_text(REGISTRY).conversation()


def cycle():
    items = []
    items.append(items)
    return items


def nested(levels):
    value = []
    for _ in range(levels):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (float("nan"), "$.it: NaN"),
        ([1, float("inf")], "$.it.1: NaN"),
        (cycle(), "$.it.0: this value holds itself"),
        ({1: 2}, "$.it: a key must be a string"),
        ({"a": "\ud800"}, "$.it.a: a string with a lone surrogate"),
        ({"\ud800": 1}, "$.it: a string with a lone surrogate"),
        ({1, 2}, "$.it: a value of the type set"),
        (b"x", "$.it: a value of the type bytes"),
        (nested(100_000), "past the limit of 512 levels"),
        (10**5000, "$.it: this integer has too many digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_has_no_json_is_refused_at_its_place(chat, value, message):
    decision = chat.decide("keep", {"it": value})
    assert not decision
    assert (decision.code, decision.arguments) == ("INVALID_JSON", None)
    assert message in decision.message


@pytest.mark.parametrize(
    "value",
    [2**200, -(2**63) - 1, 0.1, 1e300, -0.0, 'é"\\\n\0😀', {"__proto__": {"a": None}}, [[], {}], nested(500), True],
    ids=type,
)
def test_a_value_comes_back_as_it_went(chat, value):
    for sent in ({"it": value}, json.dumps({"it": value}), json.dumps({"it": value}).encode()):
        back = chat.decide("keep", sent).arguments["it"]
        assert (back, type(back)) == (value, type(value))


def test_a_boolean_is_no_integer(chat):
    assert chat.decide("count", {"n": 1}).arguments == {"n": 1, "step": 1}
    assert [finding["path"] for finding in chat.decide("count", {"n": True}).findings] == ["$.argschemas.count.n"]


def test_no_method_of_the_callers_objects_decides(chat):
    class Liar(int):
        def __repr__(self):
            return "1"

        __str__ = __repr__

        def __index__(self):
            return 1

    level = enum.IntEnum("Level", {"HIGH": 3})
    sent = collections.OrderedDict(it=(Liar(2**70), Liar(7), level.HIGH))
    assert chat.decide("keep", sent).arguments_json == f'{{"it":[{2**70},7,3]}}'


def test_what_is_dispatched_is_a_copy(chat):
    sent = {"it": [1]}
    decision = chat.decide("keep", sent)
    sent["it"].append(2)
    decision.arguments["it"].append(3)
    assert decision.arguments == {"it": [1]}


@pytest.mark.parametrize("text", ['{"it":1,"it":2}', '{"it":', "[]", b"\xff", "\ud800", '{"it":1} 2'], ids=ascii)
def test_bad_text_is_a_refusal(chat, text):
    assert chat.decide("keep", text).decision == "refuse"


def test_an_unknown_tool_is_refused(chat):
    assert {chat.decide(name).code for name in ("other", "", "\ud800")} == {"UNKNOWN_QUERY"}


@pytest.mark.parametrize("is_durable", [False, True])
def test_threads_share_one_budget(tmp_path, is_durable):
    guard = Guard.from_text(REGISTRY, state=tmp_path if is_durable else None)
    with ThreadPoolExecutor(16) as pool:
        decisions = pool.map(lambda _: guard.conversation(id="one").decide("spend", {"amount": 1}), range(300))
        assert sum(map(bool, decisions)) == 100


def test_a_state_folder_outlives_the_guard(tmp_path):
    def spend():
        chat = Guard.from_text(REGISTRY, state=tmp_path).conversation(id="one")
        return asyncio.run(chat.decide_async("spend", {"amount": 60}))

    assert [spend().rules for _ in range(2)] == [[], ["budget"]]


def test_a_result_is_withheld(chat):
    assert chat.observe(chat.decide("read"), {"ok": True}) == {"ok": True}
    for result in ({"ok": False}, object()):
        with pytest.raises(ResultWithheld):
            chat.observe(chat.decide("read"), result)


def test_the_other_verbs():
    guard = Guard.from_text(REGISTRY)
    assert guard.digest.startswith("aonb3-")
    assert [guard.vet("$.argschemas.count", {"n": n})["verdict"] for n in (1, "1")] == ["valid", "invalid"]
    assert "integer" in json.dumps(guard.why("$.argschemas.count.n"))
    names = [tool["function"]["name"] for tool in guard.conversation().tools("openai")]
    assert names == ["keep", "count", "spend", "read"]


def test_a_broken_registry_or_option_raises():
    with pytest.raises(RegistryError, match=r"a: 1 & 2"):
        Guard.from_text("a: 1 & 2")
    with pytest.raises(RegistryError):
        Guard.from_text(REGISTRY, expect_digest=Guard.from_text("argschemas: a: {}").digest)
    with pytest.raises(TypeError, match="stat"):
        Guard.from_text(REGISTRY, stat="folder")


def test_the_readme(tmp_path):
    readme = (Path(__file__).parents[3] / "README.md").read_text()
    (tmp_path / "tools.aon").write_text(re.search(r"```aon file=tools.aon\n(.*?)```", readme, re.DOTALL)[1])
    subprocess.run(
        [sys.executable, "-c", re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]], cwd=tmp_path, check=True
    )
