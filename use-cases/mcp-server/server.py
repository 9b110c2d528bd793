"""A stand-in for the notebook server. It checks nothing, and says what it was asked to do."""

import json
import sys
from pathlib import Path
from typing import Any


def result(method: str, params: dict[str, Any]) -> object:
    if method == "initialize":
        info = {"name": "notebook", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return json.loads(Path(__file__).with_name("tools.json").read_text(encoding="utf-8"))
    if method == "tools/call":
        arguments = " ".join(f"{name}={value}" for name, value in params.get("arguments", {}).items())
        return {"content": [{"type": "text", "text": f"ran {params['name']} {arguments}"}]}
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and "method" in request:
        answer = {"jsonrpc": "2.0", "id": request["id"], "result": result(request["method"], request.get("params", {}))}
        print(json.dumps(answer), flush=True)
