"""Starts PostgreSQL and two replicas of the gateway, and shows that they act as one."""

import argparse
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from cluster import Cluster

AONTU = os.path.abspath(shutil.which(os.environ.get("AONTU", "aontu")) or sys.exit("set AONTU to the executable"))
REVISION = "2026-07-28"


class Replica:
    def __init__(self, folder: Path, *flags: str) -> None:
        command = [AONTU, "gateway", "registry.aon", "--servers", "servers.json", *flags]
        self.process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
        self.log: list[str] = []
        assert self.process.stderr
        for line in self.process.stderr:
            self.log.append(line)
            if found := re.search(r"http://(127\.0\.0\.1:\d+)/mcp", line):
                self.url, self.address = found[0], found[1]
                threading.Thread(target=self.log.extend, args=[self.process.stderr], daemon=True).start()
                return
        sys.exit("".join(self.log))

    def call(self, user: str, tool: str, **arguments: object) -> tuple[bool, str]:
        """Whether the tool ran, and what the model is told."""
        meta = {"io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {}}
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        headers = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        _, answer = self.post(user, {"id": 1, "method": "tools/call", "params": params}, headers)
        if "error" in answer:
            return False, answer["error"]["message"]
        return not answer["result"].get("isError"), answer["result"]["content"][0]["text"]

    def post(self, user: str, message: dict[str, Any], headers: dict[str, str]) -> tuple[http.client.HTTPResponse, Any]:
        """The response, and its last message."""
        kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        headers = {"Authorization": f"Bearer token-{user}", **kinds, **headers}
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", **message}), headers)
            response = connection.getresponse()
            lines = response.read().decode().strip().splitlines()
        return response, json.loads(lines[-1].removeprefix("data:")) if lines else None

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def tour(one: Replica, two: Replica) -> None:
    def show(replica: Replica, user: str, tool: str, **arguments: object) -> None:
        _, text = replica.call(user, tool, **arguments)
        print(f"  replica {1 if replica is one else 2}, {user}: {tool} {json.dumps(arguments)}")
        print("    " + text.replace("\n", "\n    "))

    print("Mail that is read at one replica tightens the bank's rules at the other, for that user alone.")
    show(one, "ada", "mail__read")
    show(two, "ada", "bank__pay", to="stranger", amount=40)
    show(two, "ada", "bank__pay", to="landlord", amount=40)
    print("A rate limit is one bucket.")
    for replica in one, two, one:
        print("  " + ("admitted" if replica.call("cy", "bank__balance")[0] else "refused"))
    print("Forty payments of 10 at once, half at each replica, against a daily limit of 100.")
    with ThreadPoolExecutor(40) as pool:
        answers = pool.map(lambda replica: replica.call("ben", "bank__pay", to="caterer", amount=10), [one, two] * 20)
        print(f"  {sum(ran for ran, _ in answers)} were made")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--state", metavar="URL", help="use this PostgreSQL, and start none")
    parser.add_argument("--stay", action="store_true", help="skip the tour, and serve on ports 9877 and 9878")
    options = parser.parse_args()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        state = options.state or stack.enter_context(closing(Cluster())).url
        flags = ["--tokens", "tokens.json", "--state", state, "--listen"]
        one, two = (
            stack.enter_context(closing(Replica(Path(__file__).parent, *flags, f"127.0.0.1:{port}")))
            for port in ((9877, 9878) if options.stay else (0, 0))
        )
        if options.stay:
            print(f"Serving at {one.url} and {two.url}, until Ctrl-C.", flush=True)
            threading.Event().wait()
        tour(one, two)


if __name__ == "__main__":
    main()
