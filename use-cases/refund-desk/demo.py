"""Runs one conversation against three registries, each with a real server and a fresh database.

The executable is $AONTU, or else `aontu` on the PATH.
"""

import json
import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import agent
from agent import Client
from model import Json

HERE = Path(__file__).parent
AONTU = os.environ.get("AONTU", "aontu")


@contextmanager
def database() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "support.db")
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript((HERE / "schema.sql").read_text(encoding="utf-8"))
        yield path


@contextmanager
def serve(registry: str, path: Path) -> Iterator[Client]:
    flags = ["--db", str(path), "--tokens", str(HERE / "tokens.json"), "--listen", "127.0.0.1:0"]
    command = [AONTU, "serve", str(HERE / registry), *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            line = server.stderr.readline() if server.stderr else ""
            if "http://" not in line:
                raise RuntimeError(f"the server did not start: {line}")
            yield Client(line.split("http://")[1].strip(), "session-sofia")
        finally:
            server.terminate()


def manifest_of(registry: str) -> Json:
    with TemporaryDirectory() as folder:
        flags = ["--out", f"{folder}/operations.ts", "--manifest", f"{folder}/operations.json"]
        subprocess.run([AONTU, "codegen", str(HERE / registry), *flags], check=True)
        return json.loads(Path(folder, "operations.json").read_text(encoding="utf-8"))


def conversation(title: str, registry: str) -> None:
    print(f"# {title}")
    with database() as path:
        with serve(registry, path) as client:
            print(f"  The agent says: {agent.run(client, manifest_of(registry))}")
        with closing(sqlite3.connect(path)) as connection:
            query = """SELECT order_id, orders.customer_id, refund_request.customer_id
                       FROM refund_request JOIN orders ON orders.id = order_id"""
            for order, owner, payee in connection.execute(query):
                print(f"  On record: order {order}, placed by {owner}, refunded to {payee}\n")


def refusals(client: Client) -> None:
    print("# The five refusals")
    nobody = Client(client.address, "nightly-reconciler")
    calls: list[tuple[Client, str, Json]] = [
        (client, "execute/cancelOrder", {"args": {"orderId": 1}}),
        (client, "query/openOrders", {"args": {"status": "any"}}),
        (client, "execute/requestRefund", {"args": {"orderId": 1}}),
        (nobody, "query/openOrders", {}),
        (client, "query", {"sql": "SELECT * FROM orders"}),
    ]
    for caller, route, body in calls:
        status, answer = caller.request("POST", f"/db/support/{route}", body)
        print(f"  {route} {json.dumps(body)}\n    {status} {answer['error']['code']}: {answer['error']['message']}")


def tool_list(path: Path) -> None:
    print("\n# The tools that the model is shown, over MCP")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "demo", "version": "1"}}
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    flags = ["--db", str(path), "--stdio", "--session", str(HERE / "session.json")]
    command = [AONTU, "serve", str(HERE / "registry.aon"), *flags]
    output = subprocess.check_output(command, input=lines, encoding="utf-8")
    for tool in json.loads(output.splitlines()[-1])["result"]["tools"]:
        print(f"  {tool['name']}: {tool['description']}\n    {json.dumps(tool['inputSchema'])}")


def main() -> None:
    conversation("The caller names the customer", "earlier/trusting.aon")
    conversation("The session names the customer", "earlier/identity-only.aon")
    conversation("The session names the customer, and the order must be theirs", "registry.aon")
    with database() as path, serve("registry.aon", path) as client:
        refusals(client)
        tool_list(path)
        print("\n# An agent built against the first registry meets today's server")
        try:
            agent.run(client, manifest_of("earlier/trusting.aon"))
        except agent.StaleCatalogue as reason:
            print(f"  It stops at start-up: {reason}")


if __name__ == "__main__":
    main()
