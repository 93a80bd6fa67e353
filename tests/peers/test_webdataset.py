"""Shards that the webdataset package writes, and reads again after Sluice."""

import numpy as np
import pytest
import webdataset
from pictures import noise, save

STEPS = ["-f", "crop:width=16,height=8,x=2,y=4"]


def samples_in(*shards):
    dataset = webdataset.WebDataset([str(shard) for shard in shards], shardshuffle=False)
    return list(dataset.decode("rgb8"))


@pytest.mark.parametrize("extension", ["tar", "tar.gz"])
def test_samples_keep_their_labels(server, source, out, extension):
    with webdataset.ShardWriter(f"{source}/%03d.{extension}", maxcount=20, verbose=0) as shards:
        for number in range(50):
            labels = {"cls": number, "json": {"é": number}, "npy": np.arange(3) + number}
            shards.write({"__key__": f"part/{number:04}", "bmp": bmp(source, number), **labels})
    server.filter(source, "-o", out, *STEPS, "--format", "png")
    samples = samples_in(*sorted(out.iterdir()))
    assert [sample["__key__"] for sample in samples] == [f"part/{n:04}" for n in range(50)]
    for number, sample in enumerate(samples):
        assert np.array_equal(sample["png"], noise(seed=number)[4:12, 2:18])
        assert (sample["cls"], sample["json"]) == (number, {"é": number})
        assert list(sample["npy"]) == [number, number + 1, number + 2]


def bmp(source, seed):
    return save(source.parent / "one.bmp", noise(seed=seed)).read_bytes()


def test_a_folder_with_captions_becomes_a_shard(server, source, tmp_path):
    for number in range(12):
        save(source / f"{number}.png", noise(seed=number))
        (source / f"{number}.txt").write_text(str(number))
    server.filter(source, "-o", tmp_path / "all.tar", *STEPS, "--side-cars=txt")
    samples = samples_in(tmp_path / "all.tar")
    assert len(samples) == 12
    for sample in samples:
        assert np.array_equal(sample["png"], noise(seed=int(sample["txt"]))[4:12, 2:18])
