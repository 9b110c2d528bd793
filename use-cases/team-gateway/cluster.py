"""A PostgreSQL server to throw away. As a program, it prints its process id and URL, and ends with its input."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return str(found or sys.exit(f"there is no {name}: install PostgreSQL"))


class Cluster:
    def __init__(self) -> None:
        self.folder, self.port, password = Path(tempfile.mkdtemp()), str(free_port()), secrets.token_hex()
        self.url = f"postgres://aontu:{password}@127.0.0.1:{self.port}/postgres"
        self.options: dict[str, Any] = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "start_new_session": True}
        (self.folder / "password").write_text(password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            self.options["user"] = "nobody"
            for path in self.folder, self.folder / "password":
                shutil.chown(path, "nobody")
        flags = ["--username=aontu", "--pwfile=password", "--auth=scram-sha-256", "--no-locale", "--encoding=UTF8"]
        subprocess.run([program("initdb"), "--no-sync", *flags, "data"], check=True, **self.options)
        self.start()

    def start(self) -> None:
        address = ["-h", "127.0.0.1", "-p", self.port]
        with (self.folder / "log").open("a") as log:
            command = [program("postgres"), "-D", "data", "-k", "", *address]
            self.process = subprocess.Popen(command, stderr=log, **self.options)
        while subprocess.run([program("pg_isready"), "--quiet", *address], check=False).returncode:
            if self.process.poll() is not None:
                sys.exit((self.folder / "log").read_text())
            time.sleep(0.1)

    def close(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        shutil.rmtree(self.folder)


if __name__ == "__main__":
    cluster = Cluster()
    try:
        print(cluster.process.pid, cluster.url, flush=True)
        sys.stdin.read()
    finally:
        cluster.close()
