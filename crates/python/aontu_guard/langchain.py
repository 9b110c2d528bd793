"""For LangChain: `create_agent(model, tools, middleware=[GuardMiddleware("policy.aon")])`. Put it last."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import takewhile
from typing import Any, TypeAlias

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.types import Command, interrupt
from typing_extensions import Unpack

from ._door import Door, Options, Policy, texts
from ._native import Conversation, Decision, ResultWithheld

_Outcome: TypeAlias = ToolMessage | Command[Any]


class GuardMiddleware(AgentMiddleware[Any, Any, Any]):
    """With a checkpointer, a question is an interrupt in the shape of `HumanInTheLoopMiddleware`'s."""

    def __init__(self, policy: Policy, **options: Unpack[Options]) -> None:
        super().__init__()
        self._door = Door(policy, options)

    def _open(self, tools: Iterable[object]) -> None:
        if not self._door.is_open:
            functions = (convert_to_openai_tool(tool)["function"] for tool in tools if isinstance(tool, BaseTool))
            self._door.open((one["name"], one.get("description"), one["parameters"]) for one in functions)

    def _chat(self, runtime: object, said: Iterable[str] = ()) -> Conversation:
        thread = get_config().get("configurable", {}).get("thread_id")
        return self._door.chat(runtime, said, conversation=None if thread is None else str(thread))

    def _offering(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        self._open(request.tools)
        # Only the messages that start a turn. Middleware and tools may add others in the user's name.
        messages = request.state["messages"][::-1]
        new = list(takewhile(_is_the_users, messages))
        if any(isinstance(one, ToolMessage) for one in messages[len(new) : len(new) + 1]):
            new = []
        chat = self._chat(request.runtime, [text for one in new for text in texts(one.content)])
        tools: list[BaseTool | dict[str, Any]] = []
        for tool in request.tools:
            if not isinstance(tool, BaseTool):
                tools.append(tool)
            elif offered := self._door.offered(chat, tool.name):
                tools.append(tool.model_copy(update={"description": offered[0], "args_schema": offered[1]}))
        return request.override(tools=tools)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._offering(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._offering, request))

    def _decide(self, request: ToolCallRequest) -> tuple[Conversation, Decision]:
        self._open(request.runtime.tools)
        call, chat = request.tool_call, self._chat(request.runtime)
        decision = chat.decide(call["name"], call["args"], call_id=call["id"])
        has_checkpointer = get_config().get("configurable", {}).get("__pregel_checkpointer") is not None
        if decision.decision == "ask" and has_checkpointer:
            action = {"name": call["name"], "args": call["args"], "description": decision.question}
            review = {"action_name": call["name"], "allowed_decisions": ["approve", "reject"]}
            answer = interrupt({"action_requests": [action], "review_configs": [review]})
            if [one.get("type") for one in answer["decisions"]] == ["approve"]:
                decision = chat.decide(call["name"], call["args"], approved=True, call_id=call["id"])
        return chat, decision

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]) -> _Outcome:
        chat, decision = self._decide(request)
        if not decision.allowed:
            return _failure(request, decision.message)
        return _observed(chat, decision, request, handler(_dispatched(request, decision)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        chat, decision = await asyncio.to_thread(self._decide, request)
        if not decision.allowed:
            return _failure(request, decision.message)
        outcome = await handler(_dispatched(request, decision))
        return await asyncio.to_thread(_observed, chat, decision, request, outcome)


def _is_the_users(message: object) -> bool:
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _dispatched(request: ToolCallRequest, decision: Decision) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": decision.arguments})


def _failure(request: ToolCallRequest, text: str) -> ToolMessage:
    return ToolMessage(text, name=request.tool_call["name"], tool_call_id=request.tool_call["id"], status="error")


def _observed(chat: Conversation, decision: Decision, request: ToolCallRequest, outcome: _Outcome) -> _Outcome:
    update = outcome.update if isinstance(outcome, Command) else {"messages": [outcome]}
    messages = update.get("messages", []) if isinstance(update, dict) else []
    message = next((one for one in messages if isinstance(one, ToolMessage)), None)
    try:
        if message is None:
            chat.observe(decision, outcome)
        else:
            chat.observe(decision, _value(message.content), failed=message.status == "error")
    except ResultWithheld as withheld:
        return _failure(request, str(withheld))
    return outcome


def _value(content: str | list[Any]) -> object:
    """Text blocks are the tool's text. Any other list is its value, which LangChain did not turn into text."""
    are_blocks = bool(content) and all(isinstance(part, dict) and part.get("type") == "text" for part in content)
    return "\n".join(texts(content)) if are_blocks else content
