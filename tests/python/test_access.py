import codecs
import pickle
import socket

import pytest
import sluice
from programs import PATIENCE, serve
from samples import flat


@pytest.fixture(scope="module")
def guarded(secrets):
    flags = {
        "--tls-cert": "server.pem",
        "--tls-key": "server.key",
        "--tls-client-ca": "ca.pem",
        "--token-file": "token.txt",
    }
    with serve(*(f"{flag}={secrets / name}" for flag, name in flags.items())) as server:
        yield server.address


def connect(address, folder, **changes):
    settings = {
        "tls_ca": folder / "ca.pem",
        "tls_client_cert": folder / "client.pem",
        "tls_client_key": folder / "client.key",
        "tls_name": "sluice.example",
        "token_file": folder / "token.txt",
    }
    return sluice.Client(address, timeout=PATIENCE, **settings | changes)


def test_mutual_tls_and_a_token_survive_pickling_and_a_list(guarded, secrets):
    for address in (guarded, f"{guarded},{guarded}"):
        client = pickle.loads(pickle.dumps(connect(address, secrets)))
        assert client.filter(flat(3), "identity:scale=2").mean() == 6
        assert client.info().lanes > 0


def test_files_saved_on_windows_work(guarded, secrets, tmp_path):
    for file in secrets.iterdir():
        text = file.read_bytes().replace(b"\n", b"\r\n")
        (tmp_path / file.name).write_bytes(codecs.BOM_UTF8 + text)
    assert connect(guarded, tmp_path).filter(flat(3), "identity").mean() == 3


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"token_file": None}, "unauthenticated"),
        ({"tls_ca": None}, "unavailable"),
        ({"tls_name": "other.example"}, "unavailable"),
        ({"tls_client_cert": None, "tls_client_key": None}, "unavailable"),
    ],
)
def test_each_credential_is_needed(guarded, secrets, changes, reason):
    client = connect(guarded, secrets, **changes)
    for call in (client.info, lambda: client.filter(flat(1), "box")):
        with pytest.raises(sluice.Error) as caught:
            call()
        assert caught.value.reason == reason
    assert client.health() == (reason == "unauthenticated")


@pytest.mark.parametrize(
    ("setting", "content"),
    [
        ("token_file", b" \n"),
        ("token_file", b"two\nlines"),
        ("token_file", "wide".encode("utf-16")),
        ("tls_ca", b"\x30\x82 DER"),
        ("tls_client_key", b"-----BEGIN CERTIFICATE-----"),
    ],
)
def test_a_wrong_file_is_named(secrets, tmp_path, setting, content):
    (tmp_path / "wrong").write_bytes(content)
    with pytest.raises(sluice.Error, match="/wrong "):
        connect("127.0.0.1:1", secrets, **{setting: tmp_path / "wrong"})


def test_proxy_variables_are_ignored(client, monkeypatch):
    with socket.socket() as no_proxy:
        no_proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{no_proxy.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "nothing.example")
        assert client.filter(flat(3), "identity").mean() == 3
