"""Servers that come back at the same address, and nginx in front of them."""

import os
import re
import signal
import socket
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from programs import environment, wait_until

NGINX_CONFIG = Path(__file__).parents[2] / "docker" / "nginx.conf"
SMALL_SERVER = ("--backend=cpu", "--codec-threads=1", "--pool-mib=64", "--log-level=error")


@contextmanager
def reserved_port() -> Iterator[int]:
    """It refuses connections until a server binds it, and no other test is given it meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def unread_bytes() -> Counter[int]:
    """For each port, what its clients have sent and still lies in its sockets."""
    unread: Counter[int] = Counter()
    for table in Path("/proc/net").glob("tcp*"):
        for port, queue in re.findall(r": \w+:(\w+) \S+ 01 \w+:(\w+)", table.read_text()):
            unread[int(port, 16)] += int(queue, 16)
    return unread


class Replica:
    def __init__(self, program: str, port: int, flags: tuple[str, ...]) -> None:
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.command = [program, "--listen", self.address, *SMALL_SERVER, *flags]
        self.restarts = 0
        self.process = subprocess.Popen(self.command, env=environment())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.kill()
        self.restarts += 1
        self.process = subprocess.Popen(self.command, env=environment())

    def await_listening(self) -> None:
        wait_until(lambda: listens(self.port))


@contextmanager
def replicas(count: int, *flags: str, program: str = "sluice-server") -> Iterator[list[Replica]]:
    with ExitStack() as stack:
        servers = []
        for _ in range(count):
            servers.append(Replica(program, stack.enter_context(reserved_port()), flags))
            stack.callback(servers[-1].kill)
        for server in servers:
            server.await_listening()
        yield servers


@contextmanager
def supervised(server: Replica) -> Iterator[None]:
    """Restarts it whenever it has ended."""
    done = threading.Event()

    def supervise() -> None:
        while not done.wait(0.01):
            if server.process.poll() is not None:
                server.restart()

    thread = threading.Thread(target=supervise)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def behind_nginx(servers: list[Replica], folder: Path) -> Iterator[str]:
    """Gives its address. Only the addresses differ from the configuration that Compose uses."""
    with reserved_port() as port:
        upstreams = "".join(rf"server {server.address} \1" for server in servers)
        config = NGINX_CONFIG.read_text()
        for pattern, replacement in [
            (r"(?m)^ *resolver .*", ""),
            (r"server replica:\d+ resolve(.*;)", upstreams),
            (r"listen \d+;", f"listen 127.0.0.1:{port};"),
        ]:
            config, changes = re.subn(pattern, replacement, config)
            assert changes == 1, pattern
        (folder / "nginx.conf").write_text(config)
        user = ["-g", "user root root;"] if os.getuid() == 0 else []
        command = ["nginx", "-p", folder, "-e", "stderr", "-c", folder / "nginx.conf", *user]
        with subprocess.Popen(command) as nginx:
            try:
                wait_until(lambda: listens(port))
                yield f"127.0.0.1:{port}"
            finally:
                nginx.send_signal(signal.SIGTERM)  # SIGKILL would leave its workers.
