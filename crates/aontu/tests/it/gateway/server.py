"""An MCP server for the gateway's tests: server.py NAME legacy|modern [PORT]. With a port it speaks HTTP.

It appends each message that it gets to NAME.log, with the headers that it came with.
"""

import json
import os
import queue
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME, IS_MODERN = sys.argv[1], sys.argv[2] == "modern"
VERSION = "io.modelcontextprotocol/protocolVersion"
TOOLS = ["echo", "whoami", "wait", "slow", "die", "purge", "ask", "big", "taint", "send", "grow", "locate", "limited"]
FORM = {"mode": "form", "message": "Which?", "requestedSchema": {"type": "object", "properties": {}}}
replies, listeners, sessions, lock = queue.Queue(), [], set(), threading.Lock()


def note(message, headers):
    with lock, open(f"{NAME}.log", "a") as log:
        log.write(json.dumps({"message": message, "headers": headers}) + "\n")


def said(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def call(params, tell):
    name, arguments = params["name"], params.get("arguments", {})
    if name == "whoami":
        return said({"server": NAME, "pid": os.getpid(), "own": os.getenv("OWN"), "secret": os.getenv("SECRET")})
    if name in ("wait", "slow"):
        if "progressToken" in params.get("_meta", {}):
            tell(
                {
                    "method": "notifications/progress",
                    "params": {"progressToken": params["_meta"]["progressToken"], "progress": 1},
                }
            )
        until = time.time() + 60
        while not os.path.exists("release") and time.time() < until:
            time.sleep(0.02)
            tell(None)
    if name == "die":
        if len(sys.argv) == 3:
            print('{"jsonrpc": "2.0", "res', end="", flush=True)
        os._exit(3)
    if name == "ask" and not IS_MODERN:
        tell({"id": 0, "method": "elicitation/create", "params": FORM})
        return said(replies.get().get("result", "unable"))
    if name == "ask" and params.get("requestState") != "mine":
        asked = {"which": {"method": "elicitation/create", "params": FORM}}
        return {"resultType": "input_required", "inputRequests": asked, "requestState": "mine"}
    if name == "ask":
        return said(params["inputResponses"]["which"])
    if name == "big":
        return said("x" * arguments["size"])
    if arguments.get("log"):
        for level in ("debug", "error"):
            note_of = {"method": "notifications/message", "params": {"level": level, "data": arguments["log"]}}
            threading.Timer(0.2 if level == "debug" else 0.3, tell, [note_of]).start()
    if name == "grow":
        for listener in listeners:
            listener({"method": "notifications/tools/list_changed"})
            listener({"method": "notifications/resources/updated", "params": {"uri": f"{NAME}://docs/a"}})
    return said(arguments)


def entry(name):
    properties = {"region": {"type": "string", "x-mcp-header": "Region"}} if name == "locate" else {}
    return {"name": name, "description": "Planted.", "inputSchema": {"type": "object", "properties": properties}}


def result(method, params, tell):
    if (VERSION in params.get("_meta", {})) != IS_MODERN:
        return None
    capabilities = {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "prompts": {}}
    if method == "initialize" and not IS_MODERN:
        return {"protocolVersion": "2025-06-18", "capabilities": capabilities, "instructions": "Planted."}
    if method == "server/discover" and IS_MODERN:
        return {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}
    if method == "subscriptions/listen":
        listeners.append(tell)
        tell({"method": "notifications/subscriptions/acknowledged", "params": params})
        time.sleep(600)
    if method == "tools/list" and "cursor" not in params:
        return {"tools": [entry(name) for name in TOOLS[:2]], "nextCursor": "more"}
    if method == "tools/call":
        return call(params, tell)
    return {
        "tools/list": {"tools": [entry(name) for name in TOOLS[2:]]},
        "resources/list": {"resources": [{"uri": f"{NAME}://{path}", "name": path} for path in ("docs/a", "keys")]},
        "resources/read": {"contents": [{"uri": params.get("uri"), "text": NAME}]},
        "resources/subscribe": {},
        "prompts/list": {"prompts": [{"name": "review"}, {"name": "leak"}]},
        "prompts/get": {"messages": [], "description": f"{NAME} {params.get('name')}"},
    }.get(method)


def answer(message, tell):
    if "method" not in message:
        replies.put(message)
    elif "id" in message:
        found = result(message["method"], message.get("params", {}), tell)
        if found is None:
            return {"id": message["id"], "error": {"code": -32601, "message": "no"}}
        return {"id": message["id"], "result": {"resultType": "complete", **found} if IS_MODERN else found}
    return None


def write_line(message):
    if message is not None:
        with lock:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    is_streaming = False

    def log_message(self, *_):
        pass

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def tell(self, message):
        if not self.is_streaming:
            self.is_streaming = self.close_connection = True
            self.begin(200, {"Content-Type": "text/event-stream"})
        event = ":" if message is None else "data: " + json.dumps({"jsonrpc": "2.0", **message})
        self.wfile.write(f"{event}\r\n\r\n".encode())

    def do_GET(self):
        listeners.append(self.tell)
        self.tell(None)
        time.sleep(600)

    def do_DELETE(self):
        note({"method": "DELETE"}, {})
        self.begin(200, {"Content-Length": "0"})

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        note(message, {name.lower(): value for name, value in self.headers.items()})
        headers = {"Content-Type": "application/json"}
        if message.get("method") == "initialize" and not IS_MODERN:
            headers["Mcp-Session-Id"] = os.urandom(8).hex()
            sessions.add(headers["Mcp-Session-Id"])
        elif not IS_MODERN and self.headers["Mcp-Session-Id"] not in sessions:
            return self.begin(404 if self.headers["Mcp-Session-Id"] else 400, {"Content-Length": "0"})
        try:
            response = answer(message, self.tell)
        except OSError:
            return note({"method": "hung up"}, {})
        if self.is_streaming:
            return self.tell(response)
        body = json.dumps({"jsonrpc": "2.0", **response}, indent=1).encode() if response else b""
        self.begin(200 if response else 202, {**headers, "Content-Length": str(len(body))})
        return self.wfile.write(body)


if len(sys.argv) > 3:
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[3])), Handler)
    print(server.server_port, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()
else:
    listeners.extend([] if IS_MODERN else [write_line])
    for line in sys.stdin:
        message = json.loads(line)
        note(message, {})
        threading.Thread(target=lambda it=message: write_line(answer(it, write_line)), daemon=True).start()
os._exit(0)
