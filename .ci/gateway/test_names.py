"""The static executable finds a server by its name. It runs where the test owns the hosts file and the name server."""

import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

ISOLATED = ["unshare", "--map-root-user", "--mount", "--net"]
FILES = {
    "hosts": "127.0.0.1 in_hosts\n",
    "resolv.conf": "nameserver 127.0.0.1\nsearch corp.test\n",
    "nsswitch.conf": "hosts: no_such_module\n",
}
FOUND = {"login.corp.test": True, "login": True, "my_server": True, "in_hosts": True, "nobody.test": False}


def answer_queries(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        if b"in_hosts" in question:
            continue
        is_known = question.startswith((b"\5login\4corp\4test\0", b"\11my_server\4corp\4test\0"))
        has_address = is_known and question[-3] == 1
        head = query[:2] + bytes([0x81, 0x80 if is_known else 0x83, 0, 1, 0, has_address, 0, 0, 0, 0])
        server.sendto(head + question + b"\xc0\x0c\0\1\0\1\0\0\0\5\0\4\x7f\0\0\1" * has_address, client)


def look_up_each(aontu: str) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name, text in FILES.items():
        Path(name).write_text(text)
        subprocess.run(["mount", "--bind", name, f"/etc/{name}"], check=True)
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))
    threading.Thread(target=answer_queries, args=[server], daemon=True).start()
    for name, is_found in FOUND.items():
        Path("servers.json").write_text(f'{{"mcpServers": {{"one": {{"url": "http://{name}:9/mcp"}}}}}}')
        command = [aontu, "tools", "import", "--servers", "servers.json"]
        said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        assert ("Connection refused" if is_found else f"cannot resolve {name}") in said, said


def test_names_resolve(tmp_path: Path) -> None:
    from replicas import AONTU

    if subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("this user may make no namespace")
    subprocess.run([*ISOLATED, sys.executable, __file__, AONTU], cwd=tmp_path, check=True)


if __name__ == "__main__":
    look_up_each(sys.argv[1])
