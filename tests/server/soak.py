"""Mixed good, bad and cancelled work on one server, for a set time. See docs/development.md."""

import argparse
import io
import random
import struct
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import grpc
import numpy as np
from pictures import Pixels, load
from PIL import Image
from programs import PATIENCE, has_gpu, serve, started
from scipy import ndimage
from wire import MIB, Client, Message, encoded, image, pb, read_result, recipe, shape_of

OPEN = {"recipe": recipe("identity")}
DENSE = np.random.default_rng(5).dirichlet(np.ones(35)).reshape(5, 7)
BOX = np.full((3, 3), 1 / 9)
CHAINS = [[BOX], [DENSE], [DENSE, BOX]]
WARM_UP_ROUNDS = 16  # Counted, not timed, so that a busy machine gets as warm.


@dataclass
class Sample:
    content: Pixels | bytes
    recipe: Message
    expected: Pixels
    tolerance: float

    def messages(self, number: int) -> list[Message]:
        return image(number, self.content, recipe=self.recipe)

    def check(self, result: object, data: bytes) -> None:
        assert not result.HasField("failure"), result.failure
        raw = result.format == pb.FORMAT_RAW
        pixels = np.frombuffer(data, np.uint8) if raw else np.asarray(Image.open(io.BytesIO(data)))
        assert abs(pixels.reshape(self.expected.shape) - self.expected).max() <= self.tolerance


def filtered(pixels: Pixels, chain: list[Pixels]) -> Pixels:
    result = np.atleast_3d(pixels).astype(np.float64)
    for taps in chain:
        result = ndimage.correlate(result, taps[..., None], mode="mirror")
    return result.astype(np.float32)


def make_sample(seed: int, longest: int) -> Sample:
    """No two are alike. JPEGs are smooth, so that their decoders and encoders nearly agree."""
    chance, noise = random.Random(seed), np.random.default_rng(seed)
    kind = chance.choice(["raw", "raw", "PNG", "TIFF", "JPEG", "JPEG"])
    size = [chance.randint(1, chance.choice([40, longest, longest])) for _ in range(2)]
    coarse = [1 + side // 200 for side in size] if kind == "JPEG" else size
    picture = Image.fromarray(noise.integers(60, 196, (*coarse[::-1], 3), dtype=np.uint8))
    pixels = np.asarray(
        picture.resize(size, Image.Resampling.BICUBIC).convert(chance.choice(["L", "RGB"]))
    )
    chain = chance.choice(CHAINS)
    steps = [
        {"text": "kernel", "taps": {"width": k.shape[1], "height": len(k), "values": k.ravel()}}
        for k in chain
    ]
    content = (
        pixels
        if kind == "raw"
        else encoded(pixels, kind, **({"quality": 95} if kind == "JPEG" else {}))
    )
    tolerance = 12 if kind == "JPEG" else 0.51
    return Sample(content, {"chain": {"steps": steps}}, filtered(pixels, chain), tolerance)


class Soak:
    """Each kind of work raises where the server is wrong, and counts the images it checked."""

    def __init__(self, address: str, socket: str, folder: Path, samples: list[Sample]) -> None:
        self.client = Client(address)
        self.socket, self.folder, self.samples = socket, folder, samples
        self.files = [s.content for s in samples if isinstance(s.content, bytes)]
        pictures = [s.content for s in samples if not isinstance(s.content, bytes)][:6]
        (folder / "in").mkdir()
        for number, pixels in enumerate(pictures):
            (folder / "in" / f"{number}.tif").write_bytes(encoded(pixels, "TIFF"))
        self.boxed = [filtered(pixels, [BOX]) for pixels in pictures]

    def bad_image(self, number: int, chance: random.Random) -> list[Message]:
        file = chance.choice([file for file in self.files if not file.startswith(b"II")])
        bomb = struct.pack("<2s8xIIiiHH24x", b"BM", 54, 40, 100_000, 100_000, 1, 24)
        return chance.choice(
            [
                image(number, file[: len(file) // 2]),
                image(number, chance.randbytes(chance.randrange(3000))),
                image(number, bomb),
                image(number, file, recipe=recipe("gaussian:sigma=-1")),
                image(number, b"abc", raw={"width": 2, "height": 2, "channels": 1, "type": 1}),
            ]
        )

    def stream(self, chance: random.Random) -> int:
        wanted = [chance.choice(self.samples) if chance.random() < 0.8 else None for _ in range(12)]
        images = [s.messages(n) if s else self.bad_image(n, chance) for n, s in enumerate(wanted)]
        for number, (result, data) in self.client.filter(recipe("identity"), *images).items():
            if sample := wanted[number]:
                sample.check(result, data)
            else:
                assert result.failure.reason not in {pb.REASON_UNSPECIFIED, pb.REASON_INTERNAL}
        return len(wanted)

    def unary(self, chance: random.Random) -> int:
        sample = chance.choice([s for s in self.samples if s.expected.size < MIB])
        request = {"recipe": sample.recipe, "image": bytes(sample.content)}
        if not isinstance(sample.content, bytes):
            request["raw"] = shape_of(sample.content)
        response = self.client.filter_one(**request)
        sample.check(response.result, response.image)
        return 1

    def cancelled(self, chance: random.Random) -> int:
        """On a connection of its own, and perhaps in the middle of an image."""
        wanted = chance.choices(self.samples, k=8)
        messages = [OPEN, *(m for n, sample in enumerate(wanted) for m in sample.messages(n))]
        client = Client(self.client.address)
        with client.channel, client.open(*messages[: chance.randint(9, 17)]) as (call, _):
            checked = chance.randint(0, 1)
            for _ in range(checked):
                result, data = read_result(call)
                wanted[result.id].check(result, data)
            time.sleep(chance.uniform(0, 0.02))
        return checked

    def out_of_order(self, chance: random.Random) -> int:
        messages = chance.choice(self.samples).messages(1)
        call = self.client.call([OPEN, *messages, chance.choice([OPEN, messages[-1]])])
        try:
            list(call)
        except grpc.RpcError:
            assert call.code() == grpc.StatusCode.INVALID_ARGUMENT
            return 0
        raise AssertionError("the call was not refused")

    def command(self, chance: random.Random) -> int:
        """`sluice filter` through shared memory, which is killed half of the time."""
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            command = ["sluice", "filter", self.folder / "in", "-o", out, "-f", "box", "--quiet"]
            with started(*command, "--server", self.socket) as process:
                if chance.random() < 0.5:
                    time.sleep(chance.uniform(0, 0.15))
                    return 0
                assert process.wait(PATIENCE) == 0
            for number, expected in enumerate(self.boxed):
                pixels = np.atleast_3d(load(Path(out) / f"{number}.tif"))
                assert abs(pixels - expected).max() <= 0.51
        return len(self.boxed)

    def work_until(self, end: float, seed: int) -> Counter[str]:
        chance, counts = random.Random(seed), Counter()
        kinds: list[Callable[[random.Random], int]] = [self.stream] * 2 + [self.cancelled] * 2
        kinds += [self.unary, self.out_of_order, self.command]
        while time.monotonic() < end or not counts:
            for kind in chance.sample(kinds, len(kinds)):
                counts["images checked"] += kind(chance)
                counts[kind.__name__] += 1
        return counts


def device_mib() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query))


def soak(seconds: float, clients: int, longest: int, backend: str) -> dict[str, list[int]]:
    """Returns the peak MiB in each fifth of the time. The pool is small enough to fill."""
    samples = [make_sample(seed, longest) for seed in range(48)]
    with tempfile.TemporaryDirectory() as folder:
        socket = f"unix:{folder}/socket"
        flags = ["--listen", socket, "--shared-mib=2048", "--pool-mib=32", "--large-mib=128"]
        with (
            serve(f"--backend={backend}", *flags) as server,
            ThreadPoolExecutor(clients) as threads,
        ):
            work = Soak(server.address, socket, Path(folder), samples)
            gauges = {"resident": lambda: server.memory() // MIB}
            if backend == "cuda":
                gauges["device"] = device_mib
            peaks = {name: [0] * 5 for name in gauges}
            list(threads.map(lambda seed: work.work_until(0, 100 + seed), range(WARM_UP_ROUNDS)))
            start = time.monotonic()
            runs = [threads.submit(work.work_until, start + seconds, n) for n in range(clients)]
            while (fifth := int(5 * (time.monotonic() - start) / seconds)) < 5:
                for name, gauge in gauges.items():
                    peaks[name][fifth] = max(peaks[name][fifth], gauge())
                time.sleep(0.1)
            print(dict(sum((run.result() for run in runs), Counter())))
            work.client.wait_until_idle()
            print(work.client.usage())
            work.client.assert_serves()
            server.process.terminate()
            assert server.process.wait(PATIENCE) == 0
            assert "[error]" not in server.log(), server.log()
    return peaks


def assert_no_growth(peaks: list[int]) -> None:
    assert max(peaks[3:]) <= 1.1 * max(peaks[:2]), f"memory grew after the warm-up: {peaks} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--clients", type=int, choices=range(1, 65), default=4, metavar="N")
    arguments = parser.parse_args()
    backend = "cuda" if has_gpu() else "cpu"
    for name, peaks in soak(arguments.seconds, arguments.clients, 1600, backend).items():
        print(f"{name} MiB, peak in each fifth: {peaks}")
        assert_no_growth(peaks)


if __name__ == "__main__":
    main()
