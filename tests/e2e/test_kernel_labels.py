"""Tables with row and column labels as kernel files, and files that are past a limit."""

import io
import re

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image
from programs import environment, run, skip_if_sanitized

TAPS = [[5, 2, 7], [3, 9, 4]]
LABELLED = {
    "pandas print": "   0  1  2\n0  5  2  7\n1  3  9  4\n",
    "pandas print with names": "   a  b  c\n0  5  2  7\n1  3  9  4\n",
    "pandas print with words": "   left  mid  right\n0     5    2      7\n1     3    9      4\n",
    "pandas print of a slice": "    a  b  c\n10  5  2  7\n20  3  9  4\n",
    "pandas print with named rows": "     up  on  to\ntop   5   2   7\nlow   3   9   4\n",
    "pandas CSV": ",0,1,2\n0,5,2,7\n1,3,9,4\n",
    "pandas CSV with names": ",left,mid,right\n0,5,2,7\n1,3,9,4\n",
    "pandas CSV with a named index": "row,a,b,c\n0,5,2,7\n1,3,9,4\n",
    "pandas TSV": "\t0\t1\t2\n0\t5\t2\t7\n1\t3\t9\t4\n",
    "pandas TSV with words": "\tleft\tmid\tright\n0\t5\t2\t7\n1\t3\t9\t4\n",
    "pandas with spaces": " 0 1 2\n0 5 2 7\n1 3 9 4\n",
    "R write.table": '"V1" "V2" "V3"\n"1" 5 2 7\n"2" 3 9 4\n',
    "R without quotes": "V1 V2 V3\n1 5 2 7\n2 3 9 4\n",
    "R without column names": '"1" 5 2 7\n"2" 3 9 4\n',
    "R write.csv": '"","V1","V2","V3"\n"1",5,2,7\n"2",3,9,4\n',
    "R write.csv2": '"";"V1";"V2";"V3"\n"1";5,0;2;7\n"2";3;9;4\n',
    "R print": "     [,1] [,2] [,3]\n[1,]    5    2    7\n[2,]    3    9    4\n",
    "ImageJ": " \tX0\tX1\tX2\n1\t5\t2\t7\n2\t3\t9\t4\n",
    "ImageJ CSV": " ,X0,X1,X2\r\n1,5,2,7\r\n2,3,9,4\r\n",
    "ImageJ with Y": "\tX0\tX1\tX2\nY0\t5\t2\t7\nY1\t3\t9\t4\n",
    "Excel with offsets": "\ufeffMy kernel;;;\n;-1;0;1;\n-1;5;2;7;\n0;3;9;4;\n",
    "Excel's own headings": "\tA\tB\tC\n1\t5\t2\t7\n2\t3\t9\t4\n",
    "MATLAB writetable": "Row,Var1,Var2,Var3\nr1,5,2,7\nr2,3,9,4\n",
}


def read(text, folder):
    (folder / "k.txt").write_text(text)
    done = run("sluice", "filters", "kernel:file=k.txt", cwd=folder)
    rows = re.findall(r"(?m)^ .*$", done.stdout.partition("Taps: ")[2])
    return [[float(tap) for tap in row.split()] for row in rows], done.stderr


@pytest.mark.parametrize("kind", LABELLED)
def test_certain_labels_are_skipped(tmp_path, kind):
    assert read(LABELLED[kind], tmp_path) == (TAPS, "")


def test_named_offsets_are_labels_and_totals_are_refused(tmp_path):
    assert read("y,a,b\n-1,1,2\n0,2,4\n1,1,2\n", tmp_path) == ([[1, 2], [2, 4], [1, 2]], "")
    assert "row of totals" in read(",a,b\ntop,1,2\nlow,2,4\nTotal,3,6\n", tmp_path)[1]


def test_the_position_before_a_vector_of_r_is_skipped(tmp_path):
    assert read("[1] 5 2 7\n", tmp_path) == ([[5, 2, 7]], "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0 1 2\n1 2 1\n2 4 2\n1 2 1\n", "line 1 may number the columns"),
        ("0,1,2\n1,2,1\n", "line 1 may number the columns"),
        ("0,1,2\n.1,.2,.1\n.2,.4,.2\n", "line 1 may number the columns"),
        ("1\t2\t3\n1\t2\t1\n2\t4\t2\n1\t2\t1\n", "line 1 may number the columns"),
        ("0 1 2 3\n1 1 2 1\n2 2 4 2\n3 1 2 1\n", "line 1 may number the columns"),
        ("0\n1\n2\n1\n", "line 1 may number the columns"),
        ("0,1,2,1\n1,2,4,2\n2,1,2,1\n", "the first column may number the rows"),
        ("X,Y\n1,0.25\n2,0.5\n3,0.25\n", "the first column may number the rows"),
        ("left right\n1 5 5\n2 5 5\n", "the first column may number the rows"),
    ],
)
def test_possible_labels_are_taps_with_a_warning(tmp_path, text, words):
    taps, said = read(text, tmp_path)
    assert taps == [
        [float(tap) for tap in re.split("[, \t]", line)]
        for line in text.splitlines()
        if not line[0].isalpha()
    ]
    assert "kernel file k.txt: warning: " in said
    assert words in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0\t1\t2\n1\t2\t1\n2\t4\t2\n1\t2\t1\n", "may be column numbers"),
        ("0;1;2\n1;2;1\n2;4;2\n1;2;1\n", "may be column numbers"),
        ("   [,1]\n[1,] 1\n   [,2]\n[1,] 2\n", "R has folded"),
        (",2,1\n2,4,2\n1,2,1\n", "a tap is missing"),
    ],
)
def test_likely_labels_are_refused(tmp_path, text, words):
    taps, said = read(text, tmp_path)
    assert (taps, words in said) == ([], True)


@pytest.mark.parametrize(
    ("title", "taps"),
    [
        ("", [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]]),
        ("", [[1, 2, 3], [4, 5, 6]]),
        ("", [[1, 2, 3]]),
        ("", [[0], [1], [0]]),
        ("  Binomial blur\n", [[1, 2, 1], [2, 4, 2], [1, 2, 1]]),
        ("a b c\n", [[1, 2, 1], [2, 4, 2]]),
    ],
)
def test_taps_that_count_stay_taps(tmp_path, title, taps):
    text = title + "".join(" ".join(map(str, row)) + "\n" for row in taps)
    assert read(text, tmp_path) == (taps, "")


def refuse_cheaply(folder, *arguments, **options):
    """What the command says as it refuses, which must take it little memory."""
    skip_if_sanitized()
    script = 'ulimit -d 250000; exec sluice "$@"'
    done = run("sh", "-c", script, "sh", *arguments, cwd=folder, **options)
    assert done.returncode == 2, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "text",
    ["1\n" * 8_000_000, "1 " * 8_000_000, "1" + "," * 30_000_000 + "1", "[1]" * 8_000_000],
    ids=["lines", "words", "commas", "brackets"],
)
def test_too_much_text(tmp_path, text):
    (tmp_path / "k").write_text(text)
    assert "past the limit" in refuse_cheaply(tmp_path, "filters", "kernel:file=k")


def encoded(kind):
    pixels = np.zeros((1100, 1200), "u1")
    file = io.BytesIO()
    if kind == "npy":
        np.save(file, pixels)
    elif kind == "bigtiff":
        tifffile.imwrite(file, pixels, bigtiff=True, byteorder=">", tile=(256, 256))
    elif kind.startswith("fits"):
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(pixels)]).writeto(file)
    else:
        Image.fromarray(pixels).save(file, kind.removeprefix("lossless "), lossless=" " in kind)
    return file.getvalue()


@pytest.mark.parametrize(
    "kind",
    ["png", "jpeg", "tiff", "bigtiff", "webp", "lossless webp", "bmp", "ppm", "gif", "fits", "npy"],
)
def test_a_large_image_is_refused_without_a_server(tmp_path, kind):
    (tmp_path / "k").write_bytes(encoded(kind))
    flags = "a.png -o out -f kernel:file=k --server unix:absent"
    done = run("sluice", "filter", *flags.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert "a 1200x1100 kernel is past the limit" in done.stderr


@pytest.mark.parametrize(
    ("line", "count", "words"),
    [("box", 5_000_000, "1 to 1024 steps"), ("kernel:file=k.npy", 1000, "4 MiB")],
)
def test_a_recipe_past_a_limit(tmp_path, line, count, words):
    np.save(tmp_path / "k.npy", np.ones((1000, 1000), "u1"))
    (tmp_path / "r").write_text(f"{line}\n" * count)
    assert words in refuse_cheaply(tmp_path, "filter", "a.png", "-o", "out", "--recipe", "r")


def test_load_paints_nothing_that_the_server_would_refuse():
    done = run("sluice", "load", "--size=2000x1000", env=environment(SLUICE_MAX_MEGAPIXELS="1"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "--max-megapixels" in done.stderr
