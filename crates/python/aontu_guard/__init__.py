"""A guardrail for the tool calls of AI agents, inside the agent's own process.

    guard = Guard("registry.aon")
    chat = guard.conversation(session={"role": "agent"})
    decision = chat.decide("send_money", arguments)
    if decision.allowed:
        result = chat.observe(decision, send_money(**decision.arguments))

Each framework has a module of its own: `openai_agents`, `pydantic_ai`, `langchain`, `fastmcp` and `functions`.
"""

from ._native import Conversation, Decision, Guard, Refused, RegistryError, ResultWithheld

__all__ = ["Conversation", "Decision", "Guard", "Refused", "RegistryError", "ResultWithheld"]
