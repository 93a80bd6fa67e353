"""sluice-bench: its flags, its output and its check. No test here judges a time."""

import json

import numpy as np
import pytest
from programs import has_gpu, require_gpu, run
from scipy import ndimage

SMALL = ("--n=1", "--h=40", "--w", "56", "--iters=1")


def bench(tmp_path, *flags):
    done = run("sluice-bench", *SMALL, "--verify", "--json", tmp_path / "rows.json", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((tmp_path / "rows.json").read_text())


def test_defaults_and_printed_lines(tmp_path):
    done = run("sluice-bench", "--verify", "--json", tmp_path / "rows.json")
    assert done.returncode == 0, done.stderr
    for start in ("Average (ms)", "Throughput (MPix/s)", "PASS"):
        assert sum(line.startswith(start) for line in done.stdout.splitlines()) == 1
    [row] = json.loads((tmp_path / "rows.json").read_text())
    assert [row[key] for key in ("n", "h", "w", "k", "impl")] == [8, 1024, 1024, 5, "auto"]
    assert [row[key] for key in ("type", "channels", "border")] == ["f32", 1, "constant"]
    assert row["mpix_per_s"] == pytest.approx(8 * 1024 * 1024 / row["ms"] / 1e3)
    assert 0 < row["max_error"] < 1e-5


def test_lists_sweep(tmp_path):
    rows = bench(tmp_path, "--k=3,4", "--impl", "cpu,scalar", "--border=wrap,constant")
    assert [(row["k"], row["border"], row["impl"]) for row in rows] == [
        (k, border, impl)
        for k in (3, 4)
        for border in ("wrap", "constant")
        for impl in ("cpu", "scalar")
    ]


def test_filters_types_and_mixed_sizes(tmp_path):
    flags = ("--type=u8", "--channels=3", "--mixed", "--k=5,9")
    rows = bench(tmp_path, *flags, "--filter", "box:size={k}x3", "--filter", "sharpen")
    assert [row["kernels"] for row in rows] == [["5x3", "7x7"], ["9x3", "7x7"]]
    assert all(0.4 < row["max_error"] < 0.51 for row in rows)


def test_the_reported_error_is_the_true_one(tmp_path):
    [row] = bench(tmp_path, "--k=7", "--dump", tmp_path)
    image, taps, output = (
        np.fromfile(tmp_path / name, np.float32).astype(float)
        for name in ("input.raw", "taps-0-0.raw", "output-0.raw")
    )
    want = ndimage.correlate(image.reshape(40, 56), taps.reshape(7, 7), mode="constant")
    assert row["max_error"] == pytest.approx(np.abs(output - want.ravel()).max(), rel=1e-6)


@pytest.mark.parametrize("method", ["lanczos", "linear", "area"])
@pytest.mark.parametrize("flags", [(), ("--type=u8", "--channels=4", "--alpha")])
def test_resizes_are_timed_and_checked(tmp_path, method, flags):
    steps = ("--filter", f"resize:width={{k}},method={method}", "--k=20,75")
    rows = bench(tmp_path, *flags, *steps, "--dump", tmp_path)
    assert [row["kernels"] for row in rows] == [["resize"], ["resize"]]
    channels = 4 if flags else 1
    assert [row["samples_checked"] for row in rows] == [20 * 14 * channels, 75 * 54 * channels]
    assert all(0 < row["max_error"] < (0.51 if flags else 1e-5) for row in rows)


@pytest.mark.parametrize("step", ["gaussian:sigma=2", "sharpen", "median"])
def test_alpha_changes_what_is_computed(tmp_path, step):
    results = []
    for alpha in ((), ("--alpha",)):
        [row] = bench(tmp_path, "--type=u8", "--channels=4", *alpha, "-f", step, "--dump", tmp_path)
        assert row["alpha"] == bool(alpha)
        results.append((tmp_path / "output-0.raw").read_bytes())
    assert results[0] != results[1]


def test_verify_fails_past_the_tolerance():
    # These sums overflow a float, and not the reference's doubles.
    flags = (*SMALL, "--filter", "kernel:taps=3e38 3e38 3e38")
    done = run("sluice-bench", *flags, "--verify")
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("FAIL")
    assert run("sluice-bench", *flags).returncode == 0


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--k=0", "--k"),
        ("--tile=8", "--impl shared"),
        ("--lanes=2", "--impl variant4"),
        ("--impl=regster", "regster"),
        ("--alpha", "--channels"),
        ("--filter=tophat", "no reference"),
        ("--type=f64", "f32"),
        ("--filter=gausian", "gaussian"),
        ("--json=/no/such/folder/rows.json", "cannot write"),
    ],
)
def test_wrong_usage(flag, said):
    done = run("sluice-bench", *SMALL, flag)
    assert done.returncode == 2
    assert said in done.stderr


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_a_gpu_implementation_is_never_run_on_the_cpu_instead():
    done = run("sluice-bench", *SMALL, "--impl=register")
    assert done.returncode == 2
    assert "no usable GPU" in done.stderr


def test_variants(tmp_path):
    require_gpu()
    rows = bench(tmp_path, "--impl=variant1,variant2,variant3,variant4,bonus", "--lanes=1,3")
    assert [(row["ran"], row["lanes"]) for row in rows] == [
        (["coalesced"], None),
        (["shared"], None),
        (["register"], None),
        (["register"], 1),
        (["register"], 3),
        (["fused", "fused"], None),
    ]
    assert all(row["floor_ms"] > 0 for row in rows)


def test_tiles(tmp_path):
    require_gpu()
    rows = bench(tmp_path, "--impl=shared", "--tile=4,32")
    assert [row["ran"] for row in rows] == [["shared:tile=4"], ["shared:tile=32"]]


def test_device_query(tmp_path):
    require_gpu()
    query = bench(tmp_path, "--device-query")
    assert 0 < query["copy_gb_per_s"] < query["theoretical_gb_per_s"]
    assert query["pcie_both_ways_gb_per_s"] > 0
