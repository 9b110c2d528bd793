from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, final

from typing_extensions import Unpack

__all__ = ["Conversation", "Decision", "Guard", "Refused", "RegistryError", "ResultWithheld"]

_Path: TypeAlias = str | PathLike[str]
_Object: TypeAlias = dict[str, Any] | str | bytes
_Provider: TypeAlias = Literal["mcp", "openai", "openai-responses", "anthropic", "gemini", "bedrock"]
_T = TypeVar("_T")

class _Settings(TypedDict, total=False):
    state: _Path | None
    audit: _Path | None
    expect_digest: str | None
    record: _Path | None
    shadow: bool
    remote: bool

class RegistryError(Exception):
    """The registry cannot be used. The message has its source frames."""

class Refused(Exception):
    code: str

class ResultWithheld(Refused):
    """The tool ran, and the model may not have its result."""

@final
class Guard:
    """A registry and its state. Any number of threads may share one."""

    def __new__(cls, registry: _Path, **options: Unpack[_Settings]) -> Guard: ...
    @staticmethod
    def from_text(text: str, **options: Unpack[_Settings]) -> Guard: ...
    @staticmethod
    def from_tools(
        tools: Sequence[Any] | _Object,
        policy: _Path | None = None,
        *,
        text: str | None = None,
        **options: Unpack[_Settings],
    ) -> Guard:
        """The registry that `aontu tools import` makes of a tool list, met with a policy's file or text."""

    def conversation(self, session: _Object | None = None, *, id: str | None = None) -> Conversation:
        """A new conversation, or with `id` the principal's one of that name. The id must never come from the model."""

    def tool(self, name: str, provider: _Provider = "mcp", *, strict: bool = False) -> dict[str, Any] | None:
        """One tool as a model is told of it, whatever the session."""

    def vet(self, at: str, data: object) -> dict[str, Any]:
        """The report of `aontu vet --format json`. A `str` or `bytes` is read as JSON."""

    def why(self, path: str) -> dict[str, Any]: ...
    def refresh(self) -> bool:
        """Takes up an edit of the registry's files, and says whether there was one."""

    @property
    def digest(self) -> str: ...
    @property
    def left_out(self) -> list[str]:
        """Why each tool that `from_tools` could not import is refused."""

@final
class Conversation:
    @property
    def id(self) -> str | None: ...
    def said(self, text: str) -> None:
        """Takes note of the user's own words. Give it nothing that a tool or the model wrote."""

    def decide(
        self,
        tool: str,
        arguments: _Object | None = None,
        *,
        approved: bool = False,
        strict: bool = False,
        call_id: str | None = None,
    ) -> Decision:
        """Decides and counts a call. With `strict`, a null for an optional argument means that it was left out."""

    def would_ask(self, tool: str, arguments: _Object | None = None, *, strict: bool = False) -> bool:
        """Whether `decide` would now ask for approval. Nothing is counted or recorded."""

    def observe(self, decision: Decision, result: _T | None = None, *, failed: bool = False, mcp: bool = False) -> _T:
        """Learns from an allowed call's result and returns it, or raises `ResultWithheld`."""

    def undo(self, decision: Decision) -> None:
        """Takes back the updates of an allowed call that certainly did not run."""

    def forget(self) -> bool: ...
    def tools(self, provider: _Provider = "mcp", *, strict: bool = False) -> list[dict[str, Any]]: ...
    def may_call(self, tool: str) -> bool: ...
    async def said_async(self, text: str) -> None: ...
    async def decide_async(
        self,
        tool: str,
        arguments: _Object | None = None,
        *,
        approved: bool = False,
        strict: bool = False,
        call_id: str | None = None,
    ) -> Decision: ...
    async def observe_async(
        self, decision: Decision, result: _T | None = None, *, failed: bool = False, mcp: bool = False
    ) -> _T: ...

@final
class Decision:
    @property
    def allowed(self) -> bool: ...
    @property
    def decision(self) -> Literal["allow", "ask", "refuse"]: ...
    @property
    def tool(self) -> str: ...
    @property
    def arguments(self) -> Any:  # noqa: ANN401 - only the registry knows them
        """A new copy of what was vetted, with identity and defaults. `None` for a refused call."""

    @property
    def arguments_json(self) -> str | None: ...
    @property
    def code(self) -> str | None: ...
    @property
    def message(self) -> str:
        """For the model: why the call is not allowed, and how to repair it."""

    @property
    def rules(self) -> list[str]: ...
    @property
    def findings(self) -> list[dict[str, Any]]: ...
    @property
    def retry_after(self) -> int | None: ...
    @property
    def question(self) -> str:
        """For the person who is asked to approve the call."""

    def to_json(self) -> str: ...
    def __bool__(self) -> bool: ...
