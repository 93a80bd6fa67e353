"""A few seconds of the soak, which itself checks every result and that the server ends idle."""

from programs import is_sanitized, require_gpu
from soak import assert_no_growth, soak


def test_on_the_cpu_it_ends_right_and_no_larger() -> None:
    peaks = soak(seconds=3, clients=2, longest=300, backend="cpu")
    if not is_sanitized():  # A sanitizer holds on to freed memory.
        assert_no_growth(peaks["resident"])


def test_on_a_gpu_it_ends_right() -> None:
    """Its memory is not judged: CUDA loads code on first use, and other tests share the card."""
    require_gpu()
    soak(seconds=2, clients=2, longest=300, backend="cuda")
