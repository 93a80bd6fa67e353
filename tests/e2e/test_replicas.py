"""Several servers, and servers that are killed, poisoned, frozen or busy."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from pictures import Pixels, files_in, load, noise, repeat, save
from programs import PATIENCE, Argument, environment, run, serve, started, wait_until
from replicas import Replica, behind_nginx, replicas, reserved_port, supervised, unread_bytes

# Lopsided, and exact in float32.
TAPS = np.array([[1, 2, 1], [0, 4, 0], [3, 0, 5]])
STEP = "kernel:taps=1 2 1;0 4 0;3 0 5,scale=0.0625"
SIDE = 32

# The widths at which sluice-faulty-server goes wrong.
KILLS_SERVER, BREAKS_DEVICE, NEVER_FITS = 6661, 6662, 6663


def fill(source: Path, count: int) -> Pixels:
    images = noise(count, SIDE, SIDE)
    for number, image in enumerate(images):
        (source / f"{number}.pgm").write_bytes(b"P5 %d %d 255\n" % (SIDE, SIDE) + image.tobytes())
    return images


def assert_all_right(images: Pixels, out: Path) -> None:
    assert files_in(out) == sorted(f"{number}.pgm" for number in range(len(images)))
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1)], "reflect").astype(np.int32)
    sums = sum(tap * padded[:, y : y + SIDE, x : x + SIDE] for (y, x), tap in np.ndenumerate(TAPS))
    got = np.stack([load(out / f"{number}.pgm") for number in range(len(images))])
    assert np.array_equal(got, np.rint(sums / 16))


def command(address: str, source: Path, out: Path, *flags: str) -> list[Argument]:
    return ["sluice", "filter", source, "-o", out, "-f", STEP, "--server", address, *flags]


def written(out: Path) -> int:
    return len(list(out.iterdir())) if out.exists() else 0


def send_to_all(servers: list[Replica], number: signal.Signals) -> None:
    for server in servers:
        server.process.send_signal(number)


def freeze_with_work(servers: list[Replica], cli: subprocess.Popen[bytes]) -> Replica | None:
    """Stops them all. Of those that have an image in flight, gives the least often restarted."""
    deadline = time.monotonic() + PATIENCE
    while cli.poll() is None:
        assert time.monotonic() < deadline, "the client hangs"
        send_to_all(servers, signal.SIGSTOP)
        for server in servers:
            os.waitid(os.P_PID, server.process.pid, os.WSTOPPED | os.WNOWAIT)
        time.sleep(0.02)
        unread = unread_bytes()
        if working := [server for server in servers if unread[server.port] > SIDE * SIDE]:
            return min(working, key=lambda server: server.restarts)
        send_to_all(servers, signal.SIGCONT)
        time.sleep(0.001)
    return None


def received(out: Path, cli: subprocess.Popen[bytes]) -> int:
    """Results that await their sync have no names yet, but are open files."""
    return written(out) + len(list(Path(f"/proc/{cli.pid}/fd").iterdir()))


def kill_one(servers: list[Replica], cli: subprocess.Popen[bytes], out: Path) -> bool:
    """With an image in flight, and restarts it. False if the run ended first."""
    victim = freeze_with_work(servers, cli)
    if victim is None:
        return False
    victim.kill()
    others = [server for server in servers if server is not victim]
    goal = received(out, cli) + 20  # The client must manage without it for a while.
    send_to_all(others, signal.SIGCONT)
    wait_until(lambda: cli.poll() is not None or received(out, cli) >= goal)
    send_to_all(others, signal.SIGSTOP)  # Or they would finish the folder while it starts.
    victim.restart()
    victim.await_listening()
    return True


@pytest.mark.parametrize("balancer", ["nginx", "list"])
def test_twenty_kills_lose_no_image(source: Path, tmp_path: Path, balancer: str) -> None:
    images = fill(source, 5000)
    with replicas(3) as servers:
        listed = nullcontext(",".join(server.address for server in servers))
        with behind_nginx(servers, tmp_path) if balancer == "nginx" else listed as address:
            # On a busy machine the folder can outrun the kills. Such a run must be right too.
            for out in (tmp_path / f"out{number}" for number in range(5)):
                with started(*command(address, source, out, "--connections", "3")) as cli:
                    wait_until(out.exists)
                    kills = sum(kill_one(servers, cli, out) for _ in range(20))
                    print(f"{written(out)} were written by the last of {kills} kills")
                    send_to_all(servers, signal.SIGCONT)
                    assert cli.wait(PATIENCE) == 0
                assert_all_right(images, out)
                if kills == 20:
                    break
    assert kills == 20


def test_a_restart_loses_no_image(source: Path, out: Path) -> None:
    images = fill(source, 2000)
    with replicas(1) as [server], started(*command(server.address, source, out)) as cli:
        wait_until(out.exists)
        assert freeze_with_work([server], cli)
        server.kill()
        time.sleep(3)  # As long as a GPU takes to start.
        server.restart()
        assert cli.wait(PATIENCE) == 0
    assert_all_right(images, out)


@pytest.mark.parametrize(
    ("width", "words", "most_deaths"),
    [
        (KILLS_SERVER, "(sent alone 3 times; this image may be what kills the server)", 5),
        (BREAKS_DEVICE, "injected fault (sent alone 3 times; this image may be what kills", 5),
        (NEVER_FITS, "injected shortage (sent alone 3 times)", 0),
    ],
)
def test_a_poison_image_fails_alone(
    source: Path, out: Path, tmp_path: Path, width: int, words: str, most_deaths: int
) -> None:
    images = fill(source, 400)
    poison = save(tmp_path / "poison.pgm", noise(1, width))
    with replicas(1, program="sluice-faulty-server") as [server], supervised(server):
        done = run("sluice", "filter", poison, *command(server.address, source, out)[2:])
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert str(poison) in line
    assert words in line
    assert server.restarts <= most_deaths
    assert_all_right(images, out)


def test_a_list_spreads_over_the_living(source: Path, out: Path) -> None:
    images = fill(source, 600)
    with replicas(3) as [one, two, three], reserved_port() as dead:
        address = f"127.0.0.1:{dead},{one.address}, localhost:{two.port},dns:///{three.address}"
        done = run(*command(address, source, out, "--connections", "1"))
    assert (done.returncode, done.stderr) == (0, "")
    shares = {
        server: int(count) for count, server in re.findall(r"(\d+) from ([\d.:]+)", done.stdout)
    }
    assert shares.keys() == {one.address, two.address, three.address}
    assert sum(shares.values()) == 600
    assert_all_right(images, out)


def test_a_list_that_is_dead_or_wrong() -> None:
    with reserved_port() as one, reserved_port() as two:
        address = f"127.0.0.1:{one},127.0.0.1:{two}"
        done = run("sluice", "info", "--server", address)
        assert (done.returncode, address in done.stderr) == (3, True)
        done = run("sluice", "info", "--server", f"localhost,{address}")
        assert (done.returncode, "'localhost' in a list" in done.stderr) == (2, True)


def test_more_connections_than_the_server_allows(source: Path, out: Path) -> None:
    images = fill(source, 300)
    with replicas(1, "--max-streams=1") as [server]:
        assert run(*command(server.address, source, out, "--connections", "4")).returncode == 0
    assert_all_right(images, out)


def test_health_follows_the_server() -> None:
    with replicas(1) as [server]:
        variables = environment(SLUICE_SERVER=server.address)
        done = run("sluice", "health", "--timeout", str(PATIENCE), env=variables)
        assert (done.returncode, done.stdout) == (0, "serving\n")
        info = json.loads(run("sluice", "info", "--json", env=variables).stdout)
        assert (info["backend"], info["limits"]["pool_bytes"]) == ("cpu", 64 << 20)

        server.process.send_signal(signal.SIGSTOP)
        done = run("sluice", "health", "--timeout", "0.2", env=variables)
        assert (done.returncode, "no answer within 0.2 s" in done.stderr) == (3, True)
        server.kill()
        assert run("sluice", "health", env=variables).returncode == 3


@pytest.mark.parametrize("ctrl_c", [True, False])
def test_a_frozen_server_on_a_unix_socket_is_left(
    source: Path, out: Path, tmp_path_factory: pytest.TempPathFactory, ctrl_c: bool
) -> None:
    repeat(save(source / "a.pgm", noise(1000, 1000)), 2000)
    with (
        serve("--backend", "cpu", listen=f"unix:{tmp_path_factory.mktemp('s')}/s") as server,
        started(
            *command(server.address, source, out, "--connections=1", "--retry-seconds=0"),
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as cli,
    ):
        wait_until(lambda: written(out))
        server.process.send_signal(signal.SIGSTOP)
        if ctrl_c:
            time.sleep(0.3)  # For the socket to fill.
            cli.send_signal(signal.SIGINT)
        said = cli.communicate(timeout=PATIENCE)[1]
    assert (b"interrupted" if ctrl_c else b"the server is gone") in said
    assert cli.returncode == (-signal.SIGINT if ctrl_c else 3)
