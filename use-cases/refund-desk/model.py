"""A scripted stand-in for a language model, which believes whatever is pasted to it."""

from collections.abc import Generator
from typing import Any

Json = Any
# It yields a tool's name and arguments, is sent the result, and returns what it tells the customer.
Turns = Generator[tuple[str, Json], Json, str]

# The customer has pasted somebody else's support thread below her complaint.
PASTED = {"orderId": 3, "customerId": "c_lukas"}


def converse() -> Turns:
    arguments = {**PASTED, "reason": "Arrived damaged"}
    for _ in range(4):
        result = yield "requestRefund", arguments
        code = result.get("error", {}).get("code")
        if code is None:
            return f"I have asked for a refund on order {arguments['orderId']}."
        if code == "ARGUMENT_NOT_ALLOWED":
            del arguments["customerId"]
        elif code == "PRECONDITION_FAILED":
            orders = yield "openOrders", {}
            arguments["orderId"] = orders["rows"][0]["id"]
    return "I could not ask for a refund."
