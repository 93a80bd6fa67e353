import runpy
import sys
from pathlib import Path

import pytest
from fixtures import follow, out, server, source, through

# These tests run the wheel's files too, and may need a GPU.
_NATIVE = Path(__file__).parents[1] / "native"
sys.path.append(str(_NATIVE))
_native = runpy.run_path(str(_NATIVE / "conftest.py"))
pytest_configure, cupy = _native["pytest_configure"], _native["cupy"]

__all__ = ["follow", "out", "server", "source", "through"]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """The client of two worker processes. All listen on loopback alone, at ports that are free."""
    import distributed

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GiB",
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",  # Even without a dashboard it serves HTTP.
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client
