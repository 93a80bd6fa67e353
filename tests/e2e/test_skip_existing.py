"""--skip-existing keeps a whole result, and nothing else."""

import os
import shutil

import pytest
import tifffile
from pictures import files_in, noise, save
from programs import require_stamps

FORMATS = ["jpg", "png", "tif", "webp", "bmp", "pnm", "pfm", "fits", "npy", "raw"]
DAMAGE = {
    "empty": lambda file: b"",
    "half": lambda file: file[: len(file) // 2],
    "short": lambda file: file[:-3],
    "zeros": lambda file: bytes(len(file)),
    "text": lambda file: b"not a picture",
    "zero-tail": lambda file: file[:5000].ljust(len(file), b"\0"),
    "zero-page": lambda file: file[:4096] + bytes(4096) + file[8192:],
}


def resume(server, source, out, *flags):
    return server.filter(source, "-o", out, "--skip-existing", "--all-warnings", *flags)


def without_stamp(path):
    """As release 0.1 wrote it."""
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content)


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("form", FORMATS)
def test_damaged_results_are_made_again(server, source, out, form, stamped):
    if stamped:
        require_stamps(source)
    # Without a stamp, zeros among bare samples could be the picture's own.
    untold = ["zero-tail", "zero-page"] if form not in ("jpg", "png") else []
    untold += ["half", "short", "text"] if form == "raw" else []
    damages = [name for name in DAMAGE if stamped or name not in untold]
    for name in ["whole", *damages]:
        save(source / f"{name}.png", noise(128, 128, 3))
    flags = ["-f", "identity", "--format", form]
    resume(server, source, out, *flags)
    right = {path: path.read_bytes() for path in out.iterdir()}
    for path, content in right.items():
        if not stamped:
            without_stamp(path)
        if path.stem in damages:
            path.write_bytes(DAMAGE[path.stem](content))

    done = resume(server, source, out, *flags)
    assert f"{len(damages)} written, 0 failed, 1 skipped" in done.stdout
    assert f"{len(damages)} times: made an existing result again" in done.stderr
    assert {path: path.read_bytes() for path in out.iterdir()} == right


def test_a_stack_needs_every_page_and_a_result_its_format(server, source, out):
    tifffile.imwrite(source / "stack.tif", noise(6, 40, 40))
    save(source / "a.png", noise())
    resume(server, source, out, "-f", "box")
    without_stamp(out / "stack.tif")
    assert "0 written" in resume(server, source, out, "-f", "box").stdout
    os.truncate(out / "stack.tif", (out / "stack.tif").stat().st_size // 2)
    save(out / "a.png", noise(), format="BMP")
    assert "2 written" in resume(server, source, out, "-f", "box").stdout


@pytest.mark.parametrize("form", FORMATS[:-1])
def test_black_or_copied_results_are_whole(server, source, out, form):
    for name in ("touched", "copied"):
        save(source / f"{name}.png", noise(128, 128) * 0)
    resume(server, source, out, "-f", "box", "--format", form)
    (out / f"touched.{form}").touch()
    without_stamp(out / f"copied.{form}")
    done = resume(server, source, out, "-f", "box", "--format", form)
    assert (done.stdout.startswith("0 written"), done.stderr) == (True, "")


def test_a_changed_recipe_is_warned_of(server, source, out, tmp_path):
    require_stamps(source)
    save(source / "a.jpg", noise())
    kernel = tmp_path / "k.txt"
    kernel.write_text("1 1")
    same_taps = shutil.copy(kernel, tmp_path / "copy.txt")
    first = f"-f kernel:file={kernel},normalize=1,flip=1"

    def warns(flags):
        return "another chain" in resume(server, source, out, "-q", *flags.split()).stderr

    assert not warns(first)
    result = (out / "a.jpg").read_bytes()
    assert not warns(f"-f KERNEL:flip=1,normalize=1,file={same_taps} --impl cpu")
    assert all(warns(f"{first} {more}") for more in ("-f box", "--border wrap", "--quality 50"))
    kernel.write_text("1 2")
    assert warns(first)
    assert (files_in(out), (out / "a.jpg").read_bytes()) == (["a.jpg"], result)
