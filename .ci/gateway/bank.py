"""A server on the official Python SDK that writes each payment to a ledger before it answers.

It takes the ledger's path and a port. Without the port it speaks over stdio.
"""

import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("bank", log_level="ERROR")


@server.tool()
def pay(to: str, amount: int, reference: str) -> str:
    """Pay an amount."""
    with open(sys.argv[1], "a") as ledger:
        ledger.write(f"{to} {amount} {reference}\n")
    return f"paid {amount} to {to}"


@server.tool()
async def close_account() -> str:
    """Close the account."""
    return "closed"


@server.tool()
async def credentials(context: Context) -> str:
    """Give the Authorization header that came."""
    return (context.headers or {}).get("authorization", "none")


if len(sys.argv) > 2:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
