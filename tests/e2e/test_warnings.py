"""Warnings are counted by kind, and no picture is passed over without one."""

import csv
import gzip
import io
import json
import os
import tarfile

import pytest
from astropy.io import fits
from pictures import files_in, noise, repeat, save
from programs import run


def said(server, source, out, *flags):
    return server.filter(source, "-o", out, "-f", "box", "-q", *flags).stderr


@pytest.mark.parametrize("timings", ["t.json", "t.csv"])
def test_equal_warnings_are_counted(server, source, out, timings):
    repeat(save(source / "a.png", noise(8, 8, 4)), 50)
    save(source / "plain.png", noise())
    *named, count, hint = said(
        server, source, out, "--format=jpg", "--timings", out / timings
    ).splitlines()
    kind = named[0].split(": ")[3]
    assert (len(named), count) == (10, f"sluice: warning: 50 times: {kind}")
    assert "--all-warnings" in hint
    with (out / timings).open() as file:
        rows = json.load(file) if timings == "t.json" else list(csv.DictReader(file))
    assert [row["name"] for row in rows if kind not in str(row["warnings"])] == [
        str(source / "plain.png")
    ]
    everything = said(server, source, out, "--format=jpg", "--all-warnings")
    assert everything.count(f".png: warning: {kind}") == 50


def test_load_counts_them_in_its_figures(server, source, tmp_path):
    save(source / "a.png", noise(8, 8, 4))
    flags = "--input in --format jpg --count 5 --warmup 0 --concurrency 1 --json l.json"
    run("sluice", "load", "--server", server.address, *flags.split(), cwd=tmp_path)
    assert list(json.loads((tmp_path / "l.json").read_text())["warnings"].values()) == [5]


BINARY = bytes(range(256))
LEFT_OUT = {
    "b.czi": (BINARY, "1 microscope"),
    "b.DCM": (BINARY, "1 DICOM"),
    ".b.heic": (BINARY, "1 HEIC"),
    "b.svg": (b"<svg/>", "1 drawing"),
    "b.unheard": (BINARY, "1 .unheard"),
    "IM0001": (BINARY, "1 without an extension"),
    ".b.jpg": (BINARY, "1 .jpg"),
    "b.tif.gz": (gzip.compress(b"II*\0" + BINARY), "1 .tif.gz"),
    "a.pgw": (b"1\n0\n0\n-1\n0\n0\n", "1 .pgw"),
    "a.png.aux.xml": (b"<PAMDataset/>", "1 .aux.xml"),
    "a.png.msk": (b"II*\0" + BINARY, "1 .msk"),
    "a.XMP": (b"<x/>", "1 .xmp"),
}


def test_what_may_be_a_picture_is_counted(server, source, out, tmp_path):
    save(source / "a.png", noise())
    for name, (content, _) in LEFT_OUT.items():
        (source / name).write_bytes(content)
    (source / "broken").symlink_to("absent")
    (source / "elsewhere").symlink_to(save(tmp_path / "other/c.png", noise()).parent)
    os.mkfifo(source / "pipe.png")
    counts = [count for _, count in LEFT_OUT.values()]
    counts += ["1 broken link", "1 linked folder", "1 pipe or device"]
    text = said(server, source, out)
    assert [count for count in counts if count not in text] == []
    assert text.count("warning: ") == 4
    text = said(server, source, out, "--all-warnings")
    assert [name for name in LEFT_OUT if f"{source / name}: warning: " not in text] == []
    assert files_in(out) == ["a.png"]


def test_what_is_no_picture_gets_no_warning(server, source, out):
    save(source / "sub/a.png", noise())
    (source / "again").symlink_to("sub")
    (source / "notes.txt").write_text("Größe\t1\r\n")
    (source / "empty").touch()
    for name in (".DS_Store", "._a.png", "Thumbs.db"):
        (source / name).write_bytes(BINARY)
    assert said(server, source, out) == ""


def test_a_named_image_has_side_cars_too(server, source, out):
    (source / "a.pgw").write_text("1\n0\n0\n-1\n0\n0\n")
    (source / "b.prj").write_text("of another image")
    assert "(1 .pgw)" in said(server, save(source / "a.png", noise()), out)


def test_gzipped_fits_is_an_image_and_its_result_is_plain(server, source, out):
    plain = io.BytesIO()
    fits.writeto(plain, noise(8, 8))
    results = {"a.fits.gz": "a.fits", "b.FIT.GZ": "b.FIT", "c.fts.gz": "c.fts", "d.gz": "d.gz.fits"}
    out.mkdir()
    for name, result in results.items():
        (source / name).write_bytes(gzip.compress(plain.getvalue()))
        (out / result).write_bytes(plain.getvalue())
    with tarfile.open(source / "x.tar.gz", "w:gz") as archive:
        archive.add(out / "a.fits")
    done = server.filter(source, "-o", out, "-f", "box", "--skip-existing")
    assert "0 written, 0 failed, 5 skipped (not images: 1, existing: 4)" in done.stdout
    assert "(1 .tar.gz)" in done.stderr

    (source / "a.fits").write_bytes(plain.getvalue())
    assert f"left out {source / 'a.fits.gz'}" in said(server, source, out, "--skip-existing")
