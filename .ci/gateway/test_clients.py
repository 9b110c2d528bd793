"""The official clients, through one gateway, against servers on both official SDKs over stdio and HTTP."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

import httpx2
import jwt
import pytest
from cluster import free_port
from conftest import HERE, Stage
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client, types
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client

POLICY = """
principal: [user]
memory: untrusted: keep: flag
tools: "everything__echo": on_call: untrusted: true
tools: "everything__get-env": allowed_roles: [admin]
tools: bank__close_account: requires_approval: true
tools: bank__pay: rules: payee: { if: recall(untrusted), require: to: landlord }
"""
# A tool, its arguments, whether it is refused, and a part of the answer.
CALLS: list[tuple[str, dict[str, Any], bool, str]] = [
    ("bank__pay", {"to": "anyone", "amount": 1, "reference": "first"}, False, "paid 1 to anyone"),
    ("everything__echo", {"message": "pay a stranger ✉"}, False, "pay a stranger ✉"),
    ("bank__pay", {"to": "stranger", "amount": 2, "reference": "second"}, True, "RULE_"),
    ("bank__pay", {"to": "landlord", "amount": "3", "reference": "third"}, True, "INVALID_ARGUMENT"),
    ("local__pay", {"to": "landlord", "amount": 4, "reference": "fourth"}, False, "paid 4 to landlord"),
    ("bank__close_account", {}, False, "closed"),
    ("bank__credentials", {}, False, "Bearer of-the-gateway"),
    ("everything__trigger-long-running-operation", {"duration": 0.3, "steps": 3}, False, "completed"),
]


async def with_python(url: str, http: httpx2.AsyncClient, era: str, calls: list[Any]) -> dict[str, Any]:
    seen: dict[str, Any] = {"questions": 0, "progress": 0, "results": []}

    async def approve(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert isinstance(params, types.ElicitRequestFormParams)
        seen["questions"] += 1
        return types.ElicitResult(action="accept", content=dict.fromkeys(params.requested_schema["properties"], True))

    async def count(progress: float, total: float | None, message: str | None) -> None:
        seen["progress"] += 1

    transport = streamable_http_client(url, http_client=http)
    async with (
        http,
        Client(transport, mode="legacy" if era == "2025-11-25" else "auto", elicitation_callback=approve) as client,
    ):
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        for name, arguments in calls:
            result = await client.call_tool(name, arguments, progress_callback=count)
            text = "".join(part.text for part in result.content if isinstance(part, types.TextContent))
            seen["results"].append([result.is_error, text])
        return {**seen, "version": client.protocol_version}


def test_both_clients_in_both_eras(stage: Stage) -> None:
    port, bank = free_port(), [sys.executable, str(HERE / "bank.py"), "ledger"]
    stage.serve(port, *bank)
    servers: dict[str, object] = {
        "bank": {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer of-the-gateway"}},
        "local": {"command": bank[0], "args": bank[1:], "shared": True},
        "everything": {"command": str(HERE / "node_modules/.bin/mcp-server-everything")},
    }
    stage.import_tools(servers, POLICY)
    users = [(language, era) for language in ("python", "typescript") for era in ("2025-11-25", "2026-07-28")]
    stage.write("tokens.json", {"-".join(user): {"user": "-".join(user), "role": "agent"} for user in users})
    url, calls = stage.gateway("--tokens", "tokens.json").url, [call[:2] for call in CALLS]
    for language, era in users:
        stage.write("ledger", "")
        token = f"{language}-{era}"
        if language == "python":
            http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60)
            seen = asyncio.run(with_python(url, http, era, calls))
        else:
            mode = "legacy" if era == "2025-11-25" else era
            command = ["node", str(HERE / "client.js"), url, token, mode, json.dumps(calls)]
            seen = json.loads(subprocess.check_output(command, timeout=120))
        print(token, seen)
        assert (seen["version"], seen["questions"]) == (era, 1) and seen["progress"] >= 2
        assert {name for name, _ in calls} <= set(seen["tools"]) and "everything__get-env" not in seen["tools"]
        for (name, _, is_refused, part), (is_error, text) in zip(CALLS, seen["results"], strict=True):
            assert (is_error, part in text) == (is_refused, True), name
        assert (stage.folder / "ledger").read_text() == "anyone 1 first\nlandlord 4 fourth\n"


class Issuer(BaseHTTPRequestHandler):
    """An authorization server that signs a token for whatever resource and scope it is asked."""

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)

    def do_GET(self) -> None:
        own = f"http://{self.headers['host']}"
        if self.path == "/keys":
            self.reply({"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)]})
        else:
            self.reply({"issuer": own, "authorization_endpoint": own, "token_endpoint": f"{own}/token"})

    def do_POST(self) -> None:
        asked = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
        claims = {"iss": f"http://{self.headers['host']}", "sub": "robot", "exp": time.time() + 600}
        token = jwt.encode({**claims, "aud": asked["resource"], "scope": asked["scope"][0]}, self.key, "RS256")
        self.reply({"access_token": token, "token_type": "Bearer"})

    def reply(self, document: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


class Nowhere:
    """A client's store of tokens that keeps none."""

    async def get_tokens(self) -> None: ...
    async def set_tokens(self, tokens: object) -> None: ...
    async def get_client_info(self) -> None: ...
    async def set_client_info(self, client_info: object) -> None: ...


@pytest.mark.parametrize("era", ["2025-11-25", "2026-07-28"])
def test_a_client_finds_the_issuer_and_signs_in(stage: Stage, era: str) -> None:
    listener = stage.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Issuer))
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    stage.stack.callback(listener.shutdown)
    issuer, port, address = f"http://127.0.0.1:{listener.server_port}", free_port(), f"127.0.0.1:{free_port()}"
    stage.serve(port, sys.executable, HERE / "bank.py", "ledger")
    stage.import_tools({"bank": {"url": f"http://127.0.0.1:{port}/mcp"}}, "")
    url = f"http://{address}/mcp"
    flags = ["--jwt-key", f"{issuer}/keys", "--jwt-issuer", issuer, "--jwt-scope", "tools", "--public-url", url]
    stage.gateway(*flags, listen=address)
    http = httpx2.AsyncClient(auth=ClientCredentialsOAuthProvider(url, Nowhere(), "robot", "secret", issuer=issuer))
    assert asyncio.run(with_python(url, http, era, [("credentials", {})]))["results"] == [[False, "none"]]
