"""Real processes around a real gateway. Each is stopped when its test ends."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from replicas import AONTU, Replica

HERE = Path(__file__).parent


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Stage:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.stack = folder, stack

    def write(self, name: str, content: object) -> None:
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def spawn(self, *command: object) -> subprocess.Popen[str]:
        words = [str(word) for word in command]
        process = self.stack.enter_context(subprocess.Popen(words, cwd=self.folder, stdout=subprocess.PIPE, text=True))
        self.stack.callback(process.kill)
        return process

    def serve(self, port: int, *command: object) -> subprocess.Popen[str]:
        process = self.spawn(*command, port)
        eventually(lambda: is_listening(port))
        return process

    def import_tools(self, servers: dict[str, object], policy: str) -> None:
        self.write("servers.json", {"mcpServers": servers})
        command = [AONTU, "tools", "import", "--servers", "servers.json"]
        self.write("imported.aon", subprocess.check_output(command, cwd=self.folder, text=True))
        self.write("registry.aon", f'@"./imported.aon"\n{policy}')

    def gateway(self, *flags: str, listen: str = "127.0.0.1:0") -> Replica:
        replica = Replica(self.folder, *flags, "--listen", listen)
        self.stack.callback(lambda: print(*replica.log, sep=""))
        return self.stack.enter_context(closing(replica))


@pytest.fixture
def stage(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Stage]:
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with ExitStack() as stack:
        yield Stage(tmp_path, stack)
