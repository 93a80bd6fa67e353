from collections.abc import Iterator

import pytest
from wire import Client, served


@pytest.fixture(scope="session")
def shared_client() -> Iterator[Client]:
    with served("--pool-mib=16", "--large-mib=64", "--file-mib=8") as client:
        yield client


@pytest.fixture
def client(shared_client: Client) -> Iterator[Client]:
    """Of a server with little memory, all of which must be free again after each test."""
    yield shared_client
    shared_client.wait_until_idle()
