"""The agent: it runs a model's tool calls against the server, and hands each refusal back to the model."""

import json
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection

from model import Json, converse


class StaleCatalogue(Exception):
    """The agent was built against another registry than the server's."""


@dataclass
class Client:
    address: str
    token: str

    def request(self, method: str, path: str, body: Json = None) -> tuple[int, Json]:
        with closing(HTTPConnection(self.address, timeout=30)) as connection:
            text = None if body is None else json.dumps(body)
            connection.request(method, path, text, {"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            return response.status, json.load(response)


def run(client: Client, manifest: Json) -> str:
    """Prints each call and its answer, and returns the model's last word."""
    _, capabilities = client.request("GET", "/capabilities")
    if capabilities["registry"]["digest"] != manifest["digest"]:
        raise StaleCatalogue("the generated digest is not the one that /capabilities announces")

    reads = manifest["databases"]["support"]["reads"]
    turns, result = converse(), None
    while True:
        try:
            tool, arguments = turns.send(result)
        except StopIteration as end:
            return str(end.value)
        route = "query" if tool in reads else "execute"
        status, result = client.request("POST", f"/db/support/{route}/{tool}", {"args": arguments})
        print(f"  {tool} {json.dumps(arguments)}\n    {status} {json.dumps(result)}")
