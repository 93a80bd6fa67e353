"""The same work in other libraries, each at its best. Each gives its time and its first result.

They import their libraries when called, so that only the peers that are asked for are needed.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sluice_bench import Array, Work, factors

Outcome = tuple[float, Array]
ITERATIONS = 5


def milliseconds(run: Callable[[], object], record: Callable[[], Any], between: Any) -> float:
    """The mean of runs queued back to back, between two CUDA events from `record`."""
    for _ in range(3):
        run()
    start = record()
    for _ in range(ITERATIONS):
        run()
    end = record()
    end.synchronize()
    return float(between(start, end)) / ITERATIONS


def cupy_milliseconds(run: Callable[[], object]) -> float:
    import cupy

    return milliseconds(run, cupy.cuda.get_current_stream().record, cupy.cuda.get_elapsed_time)


def torch_milliseconds(run: Callable[[], object]) -> float:
    import torch

    def record() -> Any:
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    return milliseconds(run, record, torch.cuda.Event.elapsed_time)


def torch_outcome(work: Work, filter_floats: Callable[[Any], Any]) -> Outcome:
    """`filter_floats` gets planes of f32, each as an image of one channel."""
    import torch

    planes = torch.from_numpy(work.image).cuda().permute(2, 0, 1).repeat(work.count, 1, 1)[:, None]

    def run() -> Any:
        result = filter_floats(planes.float())
        if planes.is_floating_point():
            return result
        limits = torch.iinfo(planes.dtype)
        return result.round().clamp_(limits.min, limits.max).to(planes.dtype)

    time_taken = torch_milliseconds(run)
    return time_taken, run()[: work.image.shape[2], 0].permute(1, 2, 0).cpu().numpy()


def torch_direct(work: Work) -> Outcome:
    """conv2d in true f32: the faster of a batch of planes and a depthwise one."""
    import torch

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    kernels = [torch.from_numpy(kernel).cuda()[None, None] for kernel in work.kernels]

    def outcome(groups: int) -> Outcome:
        weights = [kernel.repeat(groups, 1, 1, 1) for kernel in kernels]

        def correlate(planes: Any) -> Any:
            result = planes.view(-1, groups, *planes.shape[2:])
            for weight in weights:
                padding = [side // 2 for side in weight.shape[2:]]
                result = torch.nn.functional.conv2d(result, weight, padding=padding, groups=groups)
            return result[..., : planes.shape[2], : planes.shape[3]].reshape(planes.shape)

        return torch_outcome(work, correlate)

    return min(map(outcome, (1, work.count * work.image.shape[2])), key=lambda pair: pair[0])


def torch_fft(work: Work) -> Outcome:
    """rfft2 at the fastest of the four least smooth sizes; the taps' spectrum is not timed."""
    import torch

    [kernel] = work.kernels
    height, width, _ = work.image.shape

    def smooth_sizes(least: int) -> list[int]:
        sizes = range(least + least % 2, 4 * least + 8, 2)
        return [size for size in sizes if pow(2 * 3 * 5 * 7, size, size) == 0][:4]

    def outcome(size: tuple[int, int]) -> Outcome:
        padded = np.zeros(size, np.float32)
        padded[: kernel.shape[0], : kernel.shape[1]] = kernel
        centred = np.roll(padded, [-(side // 2) for side in kernel.shape], (0, 1))
        spectrum = torch.fft.rfft2(torch.from_numpy(centred).cuda()).conj().resolve_conj()

        def correlate(planes: Any) -> Any:
            product = torch.fft.rfft2(planes, s=size).mul_(spectrum)
            return torch.fft.irfft2(product, s=size)[..., :height, :width]

        return torch_outcome(work, correlate)

    sizes = zip(smooth_sizes(height + work.reach), smooth_sizes(width + work.reach), strict=True)
    return min(map(outcome, sizes), key=lambda pair: pair[0])


def cupy_ndimage(work: Work) -> Outcome:
    import cupy
    from cupyx.scipy import ndimage

    planes = cupy.tile(cupy.asarray(work.image).transpose(2, 0, 1), (work.count, 1, 1))
    kernels = [cupy.asarray(kernel)[None] for kernel in work.kernels]

    def run() -> Any:
        result = planes
        for kernel in kernels:
            result = ndimage.correlate(result, kernel, mode="constant")
        return result

    return cupy_milliseconds(run), run()[: work.image.shape[2]].transpose(1, 2, 0).get()


def npp(work: Work) -> Outcome:
    """The images stacked in one call, or with their own taps a call each, replayed from a graph."""
    import cupy
    from npp import Npp

    with cupy.cuda.Stream(non_blocking=True) as stream:
        library = Npp()
        passes = []
        for kernel in work.kernels:
            pair = factors(kernel) if work.image.dtype == np.float32 else None
            passes += [kernel] if pair is None else [pair[0][:, None], pair[1][None]]
        flipped = [cupy.asarray(taps[::-1, ::-1].copy()) for taps in passes]
        first = cupy.tile(cupy.asarray(work.image), (work.count, 1, 1))
        stacks = [first, *(cupy.zeros_like(first) for _ in passes)]
        calls = work.count if work.own_taps else 1

        stream.begin_capture()
        for taps, source, result in zip(flipped, stacks, stacks[1:], strict=False):
            for part, place in zip(
                cupy.split(source, calls), cupy.split(result, calls), strict=True
            ):
                library.convolve(part, taps, place)
        graph = stream.end_capture()
        return cupy_milliseconds(lambda: graph.launch(stream)), stacks[-1][: len(work.image)].get()


def opencv(work: Work) -> Outcome:
    """On the CPU, with an image on each core."""
    import cv2

    cv2.setNumThreads(1)
    images = [work.image.copy() for _ in range(work.count)]
    results = [[np.empty_like(image) for _ in work.kernels] for image in images]

    def correlate(image: Array, steps: list[Array]) -> None:
        for kernel, result in zip(work.kernels, steps, strict=True):
            image = cv2.filter2D(image, -1, kernel, result, borderType=cv2.BORDER_CONSTANT)

    times = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for _ in range(3):
            start = time.perf_counter()
            list(pool.map(correlate, images, results))
            times.append(time.perf_counter() - start)
    return 1e3 * min(times), results[0][-1]


PEERS: dict[str, Callable[[Work], Outcome]] = {
    "npp": npp,
    "opencv": opencv,
    "torch": torch_direct,
    "torch-fft": torch_fft,
    "cupy": cupy_ndimage,
}
