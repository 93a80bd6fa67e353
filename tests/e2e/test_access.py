"""TLS, mutual TLS and the token, between the real programs."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from pictures import load, noise, save
from programs import PATIENCE, Finished, environment, run, serve

TOKEN = "right-5ecret"
WRONG_TOKEN = "wrong-5ecret"
TLS = "--tls-cert server.pem --tls-key server.key"
SERVERS = {
    "plain": "",
    "token": "--token-file ./token",
    "tls": TLS,
    "all": f"{TLS} --tls-client-ca ca.pem --token-file ./token",
}
IDENTITY = "--tls-ca ca.pem --tls-client-cert client.pem --tls-client-key client.key"


@pytest.fixture(scope="module")
def keys(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("keys")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, flags in {
        "ca": "",
        "stranger": "",
        "server": f"{signed} -addext subjectAltName=IP:127.0.0.1,DNS:sluice.test",
        "client": signed,
    }.items():
        line = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1
            -subj /CN={name} -keyout {name}.key -out {name}.pem {flags}"""
        subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(TOKEN)
    (folder / "wrong").write_text(WRONG_TOKEN)
    (folder / "empty").touch()
    for name in ("token", "ca.pem"):
        text = (folder / name).read_text() + "\n"
        (folder / f"windows-{name}").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return folder


class Doors:
    """One server of each kind."""

    def __init__(self, keys: Path, stack: ExitStack) -> None:
        self.keys = keys
        self.ports = {}
        for kind, flags in SERVERS.items():
            words = [word if word[0] == "-" else str(keys / word) for word in flags.split()]
            server = stack.enter_context(serve("--backend", "cpu", *words))
            self.ports[kind] = server.address.partition(":")[2]

    def run(self, kind: str, line: str, host: str = "127.0.0.1", **variables: str) -> Finished:
        address = ",".join(f"{host}:{self.ports[one]}" for one in kind.split(","))
        variables = environment(SLUICE_SERVER=address, **variables)
        done = run("sluice", *line.split(), cwd=self.keys, env=variables)
        assert "5ecret" not in done.stdout + done.stderr
        return done


@pytest.fixture(scope="module")
def doors(keys: Path) -> Iterator[Doors]:
    with ExitStack() as stack:
        yield Doors(keys, stack)


@pytest.mark.parametrize(
    ("kind", "host", "flags"),
    [
        ("token", "127.0.0.1", "--token-file windows-token"),
        ("tls", "127.0.0.1", "--tls-ca windows-ca.pem"),
        ("tls", "localhost", "--tls-ca ca.pem --tls-name sluice.test"),
        ("all", "127.0.0.1", f"{IDENTITY} --token-file token"),
        ("tls,all", "127.0.0.1", f"{IDENTITY} --token-file token"),
    ],
)
def test_the_right_files_get_in(
    doors: Doors, source: Path, out: Path, kind: str, host: str, flags: str
) -> None:
    save(source / "a.png", noise())
    done = doors.run(kind, f"filter {source} -o {out} -f identity {flags}", host)
    assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(load(out / "a.png"), noise())


@pytest.mark.parametrize(
    "line",
    ["info", "filters", "health --timeout 60", "load --size 8x8 --count 2 --warmup 0 --verify"],
)
def test_every_command_reads_the_variables(doors: Doors, line: str) -> None:
    variables = {
        "SLUICE_TLS_CA": "ca.pem",
        "SLUICE_TLS_CLIENT_CERT": "client.pem",
        "SLUICE_TLS_CLIENT_KEY": "client.key",
        "SLUICE_TOKEN_FILE": "token",
    }
    done = doors.run("all", line, **variables)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("kind", "flags", "status", "cause"),
    [
        ("tls", "--tls-ca stranger.pem", 3, "not signed by a trusted CA"),
        ("tls", "--tls", 3, "not signed by a trusted CA"),
        ("tls", "--tls-ca ca.pem --tls-name other.test", 3, "is for another name"),
        ("tls", "", 3, "; set --tls, or --tls-ca"),
        ("plain", "--tls-ca ca.pem", 3, "does not seem to use TLS"),
        ("all", "--tls-ca ca.pem", 3, "; set --tls-client-cert"),
        ("all", IDENTITY.replace(" client.", " stranger."), 3, "not trust the client certificate"),
        ("all", IDENTITY.replace("client.key", "stranger.key"), 3, "the key is not that of"),
        ("all", IDENTITY, 3, "needs a token"),
        ("token", "--token-file wrong", 3, "refused the token in wrong"),
        ("token", "--token-file absent", 2, "absent: No such file"),
        ("token", "--token-file empty", 2, "empty: it holds no token"),
        ("tls", "--tls-ca token", 2, "token: it is not in PEM format"),
        ("all", "--tls-client-cert client.pem", 2, "--tls-client-key"),
    ],
)
def test_a_refusal_names_its_cause_and_is_not_retried(
    doors: Doors, source: Path, out: Path, kind: str, flags: str, status: int, cause: str
) -> None:
    save(source / "a.png", noise())
    line = f"filter {source} -o {out} -f box --retry-seconds {2 * PATIENCE} {flags}"
    done = doors.run(kind, line)
    assert done.returncode == status
    *logged, last = done.stderr.splitlines()
    assert cause in last
    assert not logged or "key" in cause  # gRPC logs a key that it cannot use.


def test_a_list_checks_the_name_of_the_host_as_written(doors: Doors) -> None:
    done = doors.run("tls,tls", "info --tls-ca ca.pem", "localhost")
    assert (done.returncode, "is for another name" in done.stderr) == (3, True)


def test_health_needs_no_token(doors: Doors) -> None:
    assert doors.run("token", "health --timeout 60", SLUICE_TOKEN_FILE="absent").returncode == 0


def test_a_token_in_the_clear_is_warned_of(doors: Doors) -> None:
    done = doors.run("token", "info --token-file token", "[::ffff:127.0.0.1]")  # Looks remote.
    assert (done.returncode, "warning: without --tls" in done.stderr) == (0, True)


def test_a_unix_socket_stays_plain(keys: Path, tmp_path_factory: pytest.TempPathFactory) -> None:
    with serve("--backend", "cpu", listen=f"unix:{tmp_path_factory.mktemp('s')}/s") as server:
        done = run("sluice", "info", "--server", server.address, "--tls-ca", keys / "ca.pem")
    assert done.returncode == 0


def test_a_private_server_ignores_the_settings_of_a_service(source: Path, out: Path) -> None:
    save(source / "a.png", noise())
    names = "TLS_CERT TLS_KEY TLS_CLIENT_CA TLS_CA TOKEN_FILE METRICS_LISTEN MAX_STREAMS"
    variables = {f"SLUICE_{name}": "absent" for name in names.split()}
    variables = environment(SLUICE_TLS="1", SLUICE_LOG_FORMAT="json", **variables)
    done = run("sluice", "filter", source, "-o", out, "-f", "identity", env=variables, cwd=source)
    assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(load(out / "a.png"), noise())


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--tls-cert server.pem --tls-key client.key", 1, "not the key of the certificate"),
        ("--tls-cert server.key --tls-key server.pem", 1, "server.pem: it holds no private key"),
        ("--tls-cert ca.key --tls-key server.key", 1, "ca.key: it holds no usable certificate"),
        (f"{TLS} --tls-client-ca ca.key", 1, "ca.key: it holds no certificate"),
        ("--token-file server.key", 1, "a token is one word"),
        ("--token-file .", 1, "Is a directory"),
        ("--tls-client-ca ca.pem", 2, "--tls-cert"),
        ("--tls-cert server.pem", 2, "--tls-key"),
    ],
)
def test_a_server_with_wrong_files_does_not_start(
    keys: Path, flags: str, status: int, cause: str
) -> None:
    done = run("sluice-server", "--backend=cpu", "--listen=127.0.0.1:0", *flags.split(), cwd=keys)
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
