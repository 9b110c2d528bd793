"""What every adapter shares: opening the guard, finding the conversation, and hearing the user."""

import json
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

from pydantic_core import PydanticSerializationError, to_jsonable_python

from ._native import Conversation, Guard

Policy: TypeAlias = str | os.PathLike[str] | Guard
"""The file of a policy to lay over the framework's own tools, or a guard with a whole registry."""

_MOST_HEARD = 10_000

# An application may make its agent afresh for each request, and a new guard would have no memory.
_guards: dict[str, Guard] = {}
_lock = threading.Lock()


class Options(TypedDict, total=False):
    """`session` and `conversation` may be functions of the framework's context. The rest are those of `Guard`."""

    session: Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]
    conversation: str | Callable[[Any], str]
    hear: bool
    state: str | os.PathLike[str]
    audit: str | os.PathLike[str]
    expect_digest: str
    record: str | os.PathLike[str]
    shadow: bool
    remote: bool


class Door:
    def __init__(self, policy: Policy, options: Options) -> None:
        self._settings: dict[str, Any] = dict(options)
        self._session = self._settings.pop("session", {})
        self._conversation = self._settings.pop("conversation", None)
        self._hears = self._settings.pop("hear", True)
        if isinstance(policy, Guard) and self._settings:
            raise TypeError(f"give {', '.join(self._settings)} to the Guard itself")
        self._policy = policy
        self._guard = policy if isinstance(policy, Guard) else None
        self._heard: dict[int, None] = {}

    @property
    def is_open(self) -> bool:
        return self._guard is not None

    @property
    def guard(self) -> Guard:
        if self._guard is None:
            raise RuntimeError("a tool was called before the framework had listed any")
        return self._guard

    def open(self, tools: Iterable[tuple[str, str | None, Mapping[str, Any]]]) -> None:
        """Takes each tool's name, description and schema, the first time. One that comes later is refused."""
        if self._guard is not None or isinstance(self._policy, Guard):
            return
        listed = [{"name": name, "description": text, "inputSchema": schema} for name, text, schema in tools]
        key = json.dumps([os.path.abspath(self._policy), listed, self._settings], sort_keys=True, default=os.fspath)
        with _lock:
            if key not in _guards:
                _guards[key] = Guard.from_tools(listed, self._policy, **self._settings)
                for cause in _guards[key].left_out:
                    warnings.warn(cause, stacklevel=3)
            self._guard = _guards[key]

    def chat(self, context: object, said: Iterable[str] = (), *, conversation: str | None = None) -> Conversation:
        """The caller's conversation, which hears what it has not heard yet."""
        session = dict(self._session(context) if callable(self._session) else self._session)
        named = self._conversation(context) if callable(self._conversation) else self._conversation
        chat = self.guard.conversation(session, id=named or conversation or "")
        for text in said if self._hears else ():
            key = hash((repr(session), chat.id, text))
            if key not in self._heard:
                chat.said(text)
                if len(self._heard) >= _MOST_HEARD:
                    self._heard.clear()
                self._heard[key] = None
        return chat

    def offered(self, chat: Conversation, name: str) -> tuple[str, dict[str, Any]] | None:
        """A tool's description and schema for this session's model, unless it may not call the tool."""
        entry = self.guard.tool(name) if chat.may_call(name) else None
        return None if entry is None else (entry.get("description", ""), entry["inputSchema"])


def plain(value: object) -> object:
    """A result as the model would get it. What has no JSON stays as it is, and the guard cannot read it."""
    try:
        return to_jsonable_python(value)
    except (PydanticSerializationError, ValueError):
        return value


def texts(content: object) -> list[str]:
    """The words in a message's content, which is a string or a list of parts."""
    parts = content if isinstance(content, list | tuple) else [content]
    found = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return [text for text in found if isinstance(text, str)]
