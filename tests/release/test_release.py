"""What was written against release 0.1.0 still works. `./dev lint` checks its proto."""

import re
import sys
from pathlib import Path

import pytest
from programs import environment, run, serve
from python_client import install

HERE = Path(__file__).parent


@pytest.fixture
def access(tmp_path_factory):
    """The address and token file of a server that is set up as both programs expect."""
    folder = tmp_path_factory.mktemp("s")  # Short, as a socket's path must be.
    (folder / "token").write_text("sesame\n")
    flags = ["--backend=cpu", "--shared-mib=16", "--token-file", folder / "token"]
    with serve(*flags, listen=f"unix:{folder}/socket") as server:
        yield server.address, folder / "token"


def test_the_cpp_program(access, tmp_path):
    (tmp_path / "kernel.txt").write_text("1 2 3\n")
    done = run("sluice-release-program", *access, tmp_path / "kernel.txt")
    assert done.returncode == 0, done.stderr


def test_the_python_program(access, tmp_path):
    variables = environment(PYTHONPATH=install(tmp_path), PYTHONOPTIMIZE="")
    done = run(sys.executable, "-B", HERE / "program.py", *access, env=variables)
    assert done.returncode == 0, done.stderr


def released_flags():
    for block in (HERE / "flags.txt").read_text().split("\n\n")[1:]:
        command, _, flags = block.partition(":")
        yield pytest.param(command.split(), set(flags.split()), id=command)


@pytest.mark.parametrize(("command", "flags"), list(released_flags()))
def test_a_command_keeps_its_flags_and_variables(command, flags):
    assert flags <= set(re.findall(r"[-\w]+", run(*command, "--help").stdout))
