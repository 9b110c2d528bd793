"""For FastMCP: `mcp.add_middleware(GuardMiddleware("policy.aon"))`. A server hears no user, so `said()` is not met."""

import hashlib
from collections.abc import Sequence
from typing import Any

from fastmcp import Context
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from fastmcp.tools.base import InputRequiredToolResult
from mcp_types import (
    CallToolRequestParams,
    ClientCapabilities,
    ElicitationCapability,
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    InputRequiredResult,
    ListToolsRequest,
)
from typing_extensions import Unpack

from ._door import Door, Options, Policy
from ._native import Conversation, Decision, ResultWithheld

_APPROVAL = "aontu_approval"
_FORM = {"type": "object", "properties": {}}
_FIRST_STATELESS_VERSION = "2026-07-28"


class GuardMiddleware(Middleware):
    """A question is an elicitation, where the client can take one."""

    def __init__(self, policy: Policy, **options: Unpack[Options]) -> None:
        self._door = Door(policy, options)

    async def _chat(self, context: Context | None) -> Conversation:
        if context is not None and not self._door.is_open:
            tools = await context.fastmcp.list_tools(run_middleware=False)
            self._door.open((tool.name, tool.description, tool.parameters) for tool in tools)
        return self._door.chat(context)

    async def on_list_tools(
        self, context: MiddlewareContext[ListToolsRequest], call_next: CallNext[ListToolsRequest, Sequence[Tool]]
    ) -> Sequence[Tool]:
        chat = await self._chat(context.fastmcp_context)
        return [
            tool.model_copy(update={"description": offered[0] or None, "parameters": offered[1]})
            for tool in await call_next(context)
            if (offered := self._door.offered(chat, tool.name))
        ]

    async def on_call_tool(
        self, context: MiddlewareContext[CallToolRequestParams], call_next: CallNext[CallToolRequestParams, ToolResult]
    ) -> ToolResult:
        call, chat = context.message, await self._chat(context.fastmcp_context)
        decision = await chat.decide_async(call.name, call.arguments)
        if decision.decision == "ask" and context.fastmcp_context is not None:
            answer = await _ask(context.fastmcp_context, decision)
            if isinstance(answer, ToolResult):
                return answer
            if answer:
                decision = await chat.decide_async(call.name, call.arguments, approved=True)
        if not decision.allowed:
            return ToolResult(decision.message, is_error=True)
        try:
            result = await call_next(context.copy(message=call.model_copy(update={"arguments": decision.arguments})))
        except Exception:
            await chat.observe_async(decision, failed=True)
            raise
        try:
            await _observe(chat, decision, result)
        except ResultWithheld as withheld:
            return ToolResult(str(withheld), is_error=True)
        return result


async def _ask(context: Context, decision: Decision) -> bool | ToolResult:
    """The person's answer, or the result that has the client fetch it and call again."""
    request = context.request_context
    if request is None or not context.session.check_client_capability(
        ClientCapabilities(elicitation=ElicitationCapability())
    ):
        return False
    if (request.protocol_version or "") < _FIRST_STATELESS_VERSION:
        asked = await context.session.elicit_form(decision.question, _FORM, related_request_id=context.request_id)
        return asked.action == "accept"
    # An answer holds only for the question that was shown.
    state = hashlib.sha256(f"{decision.question}{decision.arguments_json}".encode()).hexdigest()
    answer = (context.input_responses or {}).get(_APPROVAL)
    if answer is not None and context.request_state == state:
        return isinstance(answer, ElicitResult) and answer.action == "accept"
    question = ElicitRequest(params=ElicitRequestFormParams(message=decision.question, requested_schema=_FORM))
    return InputRequiredToolResult(InputRequiredResult(input_requests={_APPROVAL: question}, request_state=state))


async def _observe(chat: Conversation, decision: Decision, result: ToolResult) -> None:
    if isinstance(result, InputRequiredToolResult) or result.is_error:
        await chat.observe_async(decision, failed=True)
        return
    structured: Any = result.structured_content
    # FastMCP puts a value that is no object under `result`. A policy speaks of what the function returned.
    if structured is not None and (result.meta or {}).get("fastmcp", {}).get("wrap_result"):
        await chat.observe_async(decision, structured["result"])
        return
    content = [block.model_dump(mode="json", by_alias=True) for block in result.content]
    await chat.observe_async(decision, {"content": content, "structuredContent": structured}, mcp=True)
