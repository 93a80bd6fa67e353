"""Runs jobs on a Ray cluster of two nodes, and pickles what came of each. test_ray.py judges that.

It runs in the folder with the images, and only in a network namespace with nothing but loopback.
Without steps as its arguments, it only checks that namespace.
"""

import fcntl
import os
import pickle
import socket
import struct
import sys
import time
from pathlib import Path

import numpy as np

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def bring_up_loopback():
    if (names := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"Ray could reach other hosts through {names}")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def with_a_node_killed(cluster, node, steps):
    """The actor begins on `node`, which is killed while it holds its third batch."""
    import ray
    import sluice
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    doomed, held = node.node_id, Path("held").absolute()

    class Witness(sluice.ray.Filter):
        batches = 0

        def __call__(self, batch):
            filtered, here = super().__call__(batch), ray.get_runtime_context().get_node_id()
            self.batches += 1
            if here == doomed and self.batches == 3:
                held.with_suffix(".part").write_text("\n".join(batch["path"]))
                held.with_suffix(".part").rename(held)
                time.sleep(3600)
            facts = {"doomed": here == doomed, "threads": self._client.info().codec_threads}
            return filtered | {name: np.full(len(batch["path"]), v) for name, v in facts.items()}

    images = ray.data.read_images("photos", include_paths=True, override_num_blocks=8)
    filtered = images.map_batches(
        Witness,
        fn_constructor_args=[steps],
        compute=ray.data.ActorPoolStrategy(size=1),
        scheduling_strategy=NodeAffinitySchedulingStrategy(doomed, soft=True),
    )
    rows = []
    for batch in filtered.iter_batches(batch_size=None, prefetch_batches=0):
        if not rows:
            while not held.exists():
                time.sleep(0.01)
            cluster.remove_node(node, allow_graceful=False)
        rows += [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]
    alive = {each["NodeID"] == doomed: each["Alive"] for each in ray.nodes()}
    return {"rows": rows, "held": held.read_text().splitlines(), "alive": alive}


def failure_of(dataset):
    try:
        dataset.take_all()
    except Exception as error:
        return str(error)
    return ""


def run_jobs(steps):
    import ray
    import sluice
    from ray.cluster_utils import Cluster

    # A dead node is noticed in a second, and a slow one still has its ten.
    config = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    cluster = Cluster(enable_token_auth=False)
    # Ray takes the GPU on trust, and hides any real one behind this number.
    os.environ["CUDA_VISIBLE_DEVICES"] = "99"
    cluster.add_node(num_cpus=3, num_gpus=1, include_dashboard=False, _system_config=config)
    node = cluster.add_node(num_cpus=2)
    ray.init(cluster.address)
    ray.data.DataContext.get_current().enable_progress_bars = False
    outcomes = {"killed": with_a_node_killed(cluster, node, steps)}

    files = ray.data.read_binary_files("files", include_paths=True, override_num_blocks=1)
    files = files.materialize()

    def job(steps, options=None, **arguments):
        return files.map_batches(
            sluice.ray.Filter,
            fn_constructor_args=[steps],
            fn_constructor_kwargs=options,
            batch_size=2,
            **arguments,
        )

    options = {"format": "raw", "output_column": "image", "error_column": "error"}
    outcomes["recorded"] = job(steps, options).take_all()
    outcomes["bad file"] = failure_of(job(steps))
    outcomes["wrong step"] = failure_of(job("gausian"))
    outcomes["gpu"] = failure_of(job(steps, num_gpus=1))
    return outcomes


if __name__ == "__main__":
    bring_up_loopback()
    if steps := sys.argv[1:]:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On Linux too, it means loopback.
        Path("outcomes").write_bytes(pickle.dumps(run_jobs(steps)))
        os._exit(0)  # Every process of the cluster ends with its namespace, and sooner.
