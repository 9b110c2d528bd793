"""For plain functions, sync or async: `@guarded(guard)`, or `@guarded("policy.aon")`."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter, create_model
from typing_extensions import Unpack

from ._door import Door, Options, Policy, plain
from ._native import Conversation, Decision, Refused

_R = TypeVar("_R")


class Toolbox:
    """Its instances are decorators. `chat()` gives the conversation, for `said` and `tools`."""

    def __init__(self, policy: Policy, approve: Callable[[Decision], bool] | None, options: Options) -> None:
        self._door, self._approve = Door(policy, options), approve
        self._functions: dict[str, Callable[..., object]] = {}

    def chat(self) -> Conversation:
        """The functions are imported at the first use, so define them all before it."""
        functions = self._functions.items()
        self._door.open((name, inspect.getdoc(function), _schema(function)) for name, function in functions)
        return self._door.chat(None)

    def __call__(self, function: Callable[..., _R]) -> Callable[..., _R]:
        name, signature = function.__name__, inspect.signature(function, eval_str=True)
        parameters = signature.parameters.values()
        if any(one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in parameters):
            raise TypeError(f"each parameter of {name} must have a name that a call can give")
        self._functions[name] = function
        readers = {one.name: TypeAdapter[Any](one.annotation) for one in parameters if one.annotation is not one.empty}

        def admit(positional: tuple[object, ...], named: dict[str, object]) -> tuple[Conversation, Decision, Any]:
            bound = signature.bind_partial(*positional).arguments
            if twice := bound.keys() & named.keys():
                raise TypeError(f"{name}() got more than one value for {', '.join(twice)}")
            chat, arguments = self.chat(), {key: plain(value) for key, value in {**bound, **named}.items()}
            decision = chat.decide(name, arguments)
            if decision.decision == "ask" and self._approve and self._approve(decision) is True:
                decision = chat.decide(name, arguments, approved=True)
            if not decision.allowed:
                refused = Refused(decision.message)
                refused.code = decision.code or ""
                raise refused
            vetted = decision.arguments.items()
            return (
                chat,
                decision,
                {key: readers[key].validate_python(it) if key in readers else it for key, it in vetted},
            )

        @functools.wraps(function)
        def call(*positional: object, **named: object) -> _R:
            chat, decision, arguments = admit(positional, named)
            result = function(**arguments)
            chat.observe(decision, plain(result))
            return result

        @functools.wraps(function)
        async def call_async(*positional: object, **named: object) -> object:
            chat, decision, arguments = await asyncio.to_thread(admit, positional, named)
            result = await function(**arguments)  # type: ignore[misc]
            await chat.observe_async(decision, plain(result))
            return result

        return call_async if inspect.iscoroutinefunction(function) else call  # type: ignore[return-value]


def guarded(
    policy: Policy, *, approve: Callable[[Decision], bool] | None = None, **options: Unpack[Options]
) -> Toolbox:
    """A decorator for all the tools of one policy. A call that is not allowed raises `Refused`."""
    return Toolbox(policy, approve, options)


def _schema(function: Callable[..., object]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        one.name: (
            Any if one.annotation is one.empty else one.annotation,
            ... if one.default is one.empty else one.default,
        )
        for one in inspect.signature(function, eval_str=True).parameters.values()
    }
    schema: dict[str, Any] = create_model(function.__name__, **fields).model_json_schema()
    return schema
