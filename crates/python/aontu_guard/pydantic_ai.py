"""For pydantic-ai: `Agent(model, toolsets=[guard_toolset([pay, read_inbox], "policy.aon")])`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import ApprovalRequired, ModelRetry, RunContext, Tool, ToolReturn
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_core import SchemaValidator, ValidationError, core_schema
from typing_extensions import Unpack

from ._door import Door, Options, Policy, plain, texts
from ._native import Conversation, ResultWithheld

# The guard judges what the model sent. The tool's own validator then gets what the guard dispatches.
_AS_SENT = SchemaValidator(core_schema.any_schema())


def guard_toolset(
    tools: AbstractToolset[Any] | Sequence[Tool[Any] | Callable[..., Any]], policy: Policy, **options: Unpack[Options]
) -> AbstractToolset[Any]:
    """A guarded toolset. A question is a `DeferredToolRequests`, so the agent's `output_type` must list that."""
    return _Guarded(tools if isinstance(tools, AbstractToolset) else FunctionToolset(tools), Door(policy, options))


@dataclass(kw_only=True)
class _GuardedTool(ToolsetTool[Any]):
    source: ToolsetTool[Any]


@dataclass
class _Guarded(WrapperToolset[Any]):
    door: Door

    async def _chat(self, ctx: RunContext[Any]) -> Conversation:
        # Only the run's own prompt: a user part of the history may have come from a tool.
        return await asyncio.to_thread(self.door.chat, ctx, texts(ctx.prompt), conversation=ctx.conversation_id)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        for name, tool in tools.items():
            if tool.tool_def.kind == "external":
                raise TypeError(f"{name} runs outside the agent, so its calls cannot be guarded here")
        definitions = ((name, tool.tool_def) for name, tool in tools.items())
        self.door.open((name, own.description, own.parameters_json_schema) for name, own in definitions)
        chat, guarded = await self._chat(ctx), dict[str, ToolsetTool[Any]]()
        for name, tool in tools.items():
            if offered := self.door.offered(chat, name):
                guarded[name] = _GuardedTool(
                    toolset=tool.toolset,
                    tool_def=replace(tool.tool_def, description=offered[0], parameters_json_schema=offered[1]),
                    max_retries=tool.max_retries,
                    args_validator=_AS_SENT,
                    source=tool,
                )
        return guarded

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> object:
        assert isinstance(tool, _GuardedTool)
        chat, source = await self._chat(ctx), tool.source
        decision = await chat.decide_async(name, tool_args, approved=ctx.tool_call_approved, call_id=ctx.tool_call_id)
        if decision.decision == "ask":
            raise ApprovalRequired(metadata={"question": decision.question, "rules": decision.rules})
        if not decision.allowed:
            # A rule is no slip to be retried a few times: the model is told, and goes on.
            if decision.findings:
                raise ModelRetry(decision.message)
            return decision.message
        try:
            arguments = await _validated(source, decision.arguments_json or "{}", ctx)
        except Exception:
            await asyncio.to_thread(chat.undo, decision)
            raise
        try:
            result = await super().call_tool(name, arguments, ctx, source)
        except Exception:
            await chat.observe_async(decision, failed=True)
            raise
        try:
            await chat.observe_async(decision, plain(result.return_value if isinstance(result, ToolReturn) else result))
        except ResultWithheld as withheld:
            return str(withheld)
        return result


async def _validated(tool: ToolsetTool[Any], json: str, ctx: RunContext[Any]) -> dict[str, Any]:
    try:
        arguments: dict[str, Any] = tool.args_validator.validate_json(json, context=ctx.validation_context)
    except ValidationError as error:
        # The error's own text shows the input, and so an identity.
        problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        raise ModelRetry("\n".join(problems)) from None
    if tool.args_validator_func and hasattr(pending := tool.args_validator_func(ctx, **arguments), "__await__"):
        await pending
    return arguments
