"""For the OpenAI Agents SDK: `Agent(tools=guard_tools([pay, read_inbox], "policy.aon"))`."""

import asyncio
import copy
from collections.abc import Iterable
from typing import Any

from agents import Agent, FunctionTool, RunContextWrapper, Tool, ToolApprovalItem
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from typing_extensions import Unpack

from ._door import Door, Options, Policy, plain, texts
from ._native import Conversation, ResultWithheld


def guard_tools(tools: Iterable[FunctionTool], policy: Policy, **options: Unpack[Options]) -> list[Tool]:
    """Guarded copies of function tools. A question becomes one of the run's `interruptions`."""
    door, tools = Door(policy, options), list(tools)
    for tool in tools:
        if not isinstance(tool, FunctionTool):
            raise TypeError(f"{tool.name} is no function tool, so its calls cannot be guarded")
    door.open((tool.qualified_name, tool.description, tool.params_json_schema) for tool in tools)
    return [_guarded(door, tool) for tool in tools if door.guard.tool(tool.qualified_name)]


async def _setting(setting: object, *arguments: object) -> bool:
    answer = setting(*arguments) if callable(setting) else setting
    return bool(await answer if hasattr(answer, "__await__") else answer)


def _entry(door: Door, tool: FunctionTool) -> tuple[dict[str, Any], bool]:
    """The tool's entry, and whether that is for strict mode."""
    if tool.strict_json_schema:
        try:
            return door.guard.tool(tool.qualified_name, "openai-responses", strict=True) or {}, True
        except ValueError:
            pass
    entry = door.guard.tool(tool.qualified_name) or {}
    return {**entry, "parameters": entry["inputSchema"]}, False


def _is_approved(context: ToolContext[Any], tool: FunctionTool) -> bool:
    """The SDK binds an approval to the agent and to the call's own arguments."""
    if not isinstance(context.agent, Agent) or context.tool_call is None:
        return False
    namespace = context.tool_namespace
    call = ToolApprovalItem(context.agent, context.tool_call, tool_name=tool.name, tool_namespace=namespace)
    status = context.get_approval_status(
        tool.name, context.tool_call_id, tool_namespace=namespace, current_invocation=call
    )
    return status is True


def _guarded(door: Door, tool: FunctionTool) -> FunctionTool:
    name, (entry, strict) = tool.qualified_name, _entry(door, tool)
    # The SDK turns an exception into text, which the guard would take for a successful result.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)

    async def chat_of(context: RunContextWrapper[Any]) -> Conversation:
        items: list[Any] = context.turn_input
        said = [text for item in items if item.get("role") == "user" for text in texts(item.get("content"))]
        return await asyncio.to_thread(door.chat, context, said)

    async def is_enabled(context: RunContextWrapper[Any], agent: object) -> bool:
        return door.chat(context).may_call(name) and await _setting(tool.is_enabled, context, agent)

    async def needs_approval(context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
        would_ask = await asyncio.to_thread((await chat_of(context)).would_ask, name, arguments, strict=strict)
        return would_ask or await _setting(tool.needs_approval, context, arguments, call_id)

    async def invoke(context: ToolContext[Any], arguments: str) -> object:
        chat, call_id = await chat_of(context), context.tool_call_id
        approved = _is_approved(context, tool)
        decision = await chat.decide_async(name, arguments, approved=approved, strict=strict, call_id=call_id)
        if not decision.allowed:
            return decision.message
        try:
            result = await raising.on_invoke_tool(context, decision.arguments_json or "{}")
        except Exception as error:
            await chat.observe_async(decision, failed=True)
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )
            if told is None:
                raise
            return told
        try:
            await chat.observe_async(decision, plain(result))
        except ResultWithheld as withheld:
            return str(withheld)
        return result

    guarded = copy.copy(tool)
    guarded.description, guarded.params_json_schema = entry.get("description", ""), entry["parameters"]
    guarded.strict_json_schema = strict
    guarded.is_enabled, guarded.needs_approval, guarded.on_invoke_tool = is_enabled, needs_approval, invoke
    return guarded
