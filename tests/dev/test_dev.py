"""`./dev` on a machine of its own: a copied checkout, an empty home, and stand-in managers."""

import hashlib
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
SYSTEM_TOOLS = "bash cat chmod cp dirname head mkdir mktemp mv readlink realpath rm sha256sum uname"

# Logs its call, is as noisy and as hungry for input as a real one, and makes a tiny environment.
MANAGER = """#!/usr/bin/env bash
echo "${0##*/} $*" >>"$MANAGER_LOG"
echo solving
cat >/dev/null
mkdir -p "$4/conda-meta" "$4/bin" "$4/etc/conda/activate.d"
[[ -z $MANAGER_FAILS ]] || exit 1
echo 'export FLAGS="$FLAGS -I$CONDA_PREFIX"; false' >"$4/etc/conda/activate.d/flags.sh"
printf '#!/bin/sh\\necho "hello$FLAGS"\\n' >"$4/bin/hello"
chmod +x "$4/bin/hello"
"""


class Machine:
    def __init__(self, folder, releases_url):
        self.checkout = folder / "a checkout"
        self.prefix = self.checkout / ".conda"
        self.bin, self.home, self.cwd = (folder / name for name in ("bin", "home", "elsewhere"))
        self.log = folder / "log"
        for made in (self.checkout, self.bin, self.home, self.cwd):
            made.mkdir()
        self.log.touch()
        shutil.copytree(REPOSITORY / "tools", self.checkout / "tools")
        for name in ("dev", "environment.yml"):
            shutil.copy(REPOSITORY / name, self.checkout)
        for tool in SYSTEM_TOOLS.split():
            self.install_tool(tool)
        self.variables = {
            "PATH": self.bin,
            "HOME": self.home,
            "MANAGER_LOG": self.log,
            "SLUICE_MICROMAMBA_RELEASES": releases_url,
        }

    def install_tool(self, name):
        (self.bin / name).symlink_to(shutil.which(name) or pytest.skip(f"{name} is not installed"))

    def install_manager(self, name):
        (self.bin / name).write_text(MANAGER)
        (self.bin / name).chmod(0o755)

    def dev(self, *arguments, stdin="", **variables):
        return subprocess.run(
            [self.checkout / "dev", *arguments],
            cwd=self.cwd,
            env=self.variables | variables,
            input=stdin,
            capture_output=True,
            text=True,
        )

    def calls(self):
        return self.log.read_text().splitlines()

    def call(self, manager, action):
        return (
            f"{manager} env {action} --prefix {self.prefix} --file {self.checkout}/environment.yml"
        )


class Release(SimpleHTTPRequestHandler):
    """Serves one folder's files under whatever tag is asked for."""

    def translate_path(self, path):
        return super().translate_path(Path(path).name)


@pytest.fixture
def release(tmp_path):
    folder = tmp_path / "release"
    folder.mkdir()
    for asset in ("micromamba-linux-64", "micromamba-linux-aarch64"):
        (folder / asset).write_text(MANAGER)
        # As its makers write it: no file name, no newline.
        (folder / f"{asset}.sha256").write_text(hashlib.sha256(MANAGER.encode()).hexdigest())
    return folder


@pytest.fixture
def machine(tmp_path, release):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Release, directory=release)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Machine(tmp_path.resolve(), f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


@pytest.fixture(params=["curl", "wget"])
def online_machine(machine, request):
    machine.install_tool(request.param)
    return machine


@pytest.mark.parametrize(
    "managers", [["micromamba", "mamba", "conda"], ["mamba", "conda"], ["conda"]]
)
def test_the_first_manager_creates_once_and_updates_on_a_change(machine, managers):
    for manager in managers:
        machine.install_manager(manager)
    for _ in range(2):
        assert machine.dev("run", "hello").stdout == f"hello -I{machine.prefix}\n"
    assert machine.calls() == [machine.call(managers[0], "create")]

    with (machine.checkout / "environment.yml").open("a") as file:
        file.write("  - one-more\n")
    for _ in range(2):
        assert machine.dev("run", "hello").returncode == 0
    assert machine.calls()[1:] == [machine.call(managers[0], "update")]


def test_a_failed_installation_is_tried_again(machine):
    machine.install_manager("conda")
    failed = machine.dev("run", "hello", MANAGER_FAILS="1")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "could not create the environment" in failed.stderr
    assert machine.dev("run", "hello").returncode == 0


def test_sluice_env_moves_the_environment(machine):
    machine.install_manager("conda")
    assert machine.dev("run", "hello", SLUICE_ENV="mine").stdout == f"hello -I{machine.cwd}/mine\n"
    assert not machine.prefix.exists()


def test_run_keeps_directory_input_arguments_and_status(machine):
    machine.install_manager("conda")
    script = 'pwd; cat; printf "[%s]" "$@"; exit 7'
    result = machine.dev("run", "bash", "-c", script, "-", "a b", "", "*", stdin="typed\n")
    assert (result.returncode, result.stdout) == (7, f"{machine.cwd}\ntyped\n[a b][][*]")


def test_dev_inside_dev_activates_once(machine):
    machine.install_manager("conda")
    result = machine.dev("run", machine.checkout / "dev", "run", "hello")
    assert result.stdout == f"hello -I{machine.prefix}\n"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["bulid"],
        ["run"],
        ["demo", "extra"],
        ["install"],
        ["install", ""],
        ["install", "-h"],
        ["fuzz", "image"],
        ["fuzz", "image", "0"],
    ],
)
def test_wrong_usage_installs_nothing(machine, arguments):
    machine.install_manager("conda")
    result = machine.dev(*arguments)
    assert result.returncode == 2
    assert "Usage" in result.stderr
    assert machine.calls() == []


def test_without_a_manager_micromamba_is_fetched_once(online_machine, release):
    assert online_machine.dev("run", "hello").stdout == f"hello -I{online_machine.prefix}\n"
    shutil.rmtree(release)
    shutil.rmtree(online_machine.prefix)
    assert online_machine.dev("run", "hello").returncode == 0
    assert online_machine.calls() == 2 * [online_machine.call("micromamba", "create")]


def assert_download_is_refused(machine, cause):
    result = machine.dev("run", "hello")
    assert result.returncode == 1
    assert cause in result.stderr
    assert machine.calls() == []
    assert [path for path in (machine.checkout / ".tools").rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("checksum", ["0" * 64, ""])
def test_a_download_with_the_wrong_checksum_is_never_run(online_machine, release, checksum):
    for file in release.glob("*.sha256"):
        file.write_text(checksum)
    assert_download_is_refused(online_machine, "checksum")


@pytest.mark.parametrize("missing", ["*64", "*.sha256"])
def test_a_missing_download_is_an_error(online_machine, release, missing):
    for file in release.glob(missing):
        file.unlink()
    assert_download_is_refused(online_machine, "could not download")


def test_with_nothing_to_download_with_it_says_what_to_install(machine):
    assert_download_is_refused(machine, "install curl or wget")
