"""The input: which array holds its samples, and what its axes are."""

import hashlib
import os
import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zarr
from sluice._error import Error

from .ome import Multiscale

_MOST_COLOURS = 4
_OTHER_NAMES = {"c": ("channel", "channels", "ch", "band", "rgb"), "z": ("depth", "slice", "plane")}


class Source:
    """A Zarr array, or an OME-Zarr image with its largest level. `axes` are as a Job names them."""

    def __init__(
        self, path: Path, axes: str | None, volume: bool, warn: Callable[[str], None]
    ) -> None:
        if not path.is_dir():
            raise Error(f"{path}: there is no such folder", "unreadable")
        self.root = path.resolve()
        self.multiscale: Multiscale | None = None
        try:
            node = zarr.open(self.root, mode="r", use_consolidated=False)
            if isinstance(node, zarr.Group):
                self.multiscale = Multiscale(node, warn)
            self.levels = self.multiscale.arrays if self.multiscale else [node]
            self.array = self.levels[0]
            self.chunk = self.array.chunks
        except zarr.errors.NodeNotFoundError:
            raise Error(f"{path}: it is no Zarr array or group", "not_an_image") from None
        except Error as error:
            raise Error(f"{path}: {error}", error.reason) from None
        except Exception as error:  # Any part of the metadata may be missing, or of any type.
            cause = f"{path}: its metadata cannot be read: {type(error).__name__}: {error}"
            raise Error(cause, "corrupt_file") from None
        self.path = self.root / self.array.path
        if self.array.ndim < 2 or 0 in self.array.shape:
            raise Error(
                f"{path}: an array of the shape {self.array.shape} is no image", "not_an_image"
            )
        if self.multiscale and axes:
            raise Error(
                "--axes is for a plain array; an OME-Zarr image names its own", "bad_option"
            )
        letters = self.multiscale.letters if self.multiscale else _letters(self.array, axes, volume)
        if volume and "z" not in letters:
            named = not (self.multiscale or axes) and names_of(self.array)
            has = ", ".join(map(str, named)) if named else letters
            advice = "; if one is the depth, say which with --axes" if named else ""
            cause = f"--volume needs a z axis, and those of {path} are {has}{advice}"
            raise Error(cause, "bad_option")
        meanings = {"y": "H", "x": "W"} | ({"z": "D"} if volume else {})
        if letters.endswith("c") and not self.multiscale:
            meanings["c"] = "C"
        self.axes = "".join(meanings.get(letter, letter) for letter in letters)
        self.lengths = dict(zip(self.axes, self.array.shape, strict=True))

    def places(self) -> set[Path]:
        """Where its files really lie. A level, or anything in one, may be a link."""
        levels = {(self.root / level.path).resolve() for level in self.levels}
        found = {self.root, *levels}
        for level in levels:
            for folder, folders, files in os.walk(level, followlinks=True):
                paths = (Path(folder, name) for name in folders + files)
                found.update(path.resolve() for path in paths if path.is_symlink())
        return found

    def survey(self) -> tuple[str, int]:
        """A digest that changes with any file of the array, and the bytes in those files."""
        described = self.multiscale and self.multiscale.attributes
        digest, size = hashlib.sha256(repr((self.path, described)).encode()), 0
        for folder, folders, files in os.walk(self.path, followlinks=True):
            folders.sort()
            for name in sorted(files):
                status = Path(folder, name).stat()
                digest.update(repr((folder, name, status.st_size, status.st_mtime_ns)).encode())
                size += status.st_size
        return digest.hexdigest(), size


def names_of(array: Any) -> list[str | None]:
    """Those of its axes, if it has any. Xarray keeps them in an attribute in Zarr 2."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return list(names) if isinstance(names, list | tuple) and len(names) == array.ndim else []


def _letters(array: Any, given: str | None, volume: bool) -> str:
    if given is not None:
        letters = given.lower()
        fits = len(letters) == len(set(letters) & set(string.ascii_lowercase)) == array.ndim
        if not (fits and {"x", "y"} <= set(letters)):
            cause = f"--axes is {given!r}, but must be {array.ndim} different letters, with y and x"
            raise Error(cause, "bad_option")
        return letters
    names = [str(name or "").lower() for name in names_of(array)]
    for letter, others in _OTHER_NAMES.items():
        if letter not in names:
            names = [letter if name in others else name for name in names]
    if not {"x", "y"} <= set(names):
        has_colours = array.ndim > 2 + volume and array.shape[-1] <= _MOST_COLOURS
        image = ["y", "x", *"c" * has_colours]
        if any(names):  # The depth is then never guessed, as it might be time or channels.
            outer = ["z" if name == "z" else "" for name in names[: -len(image)]]
        else:
            outer = [*[""] * array.ndim, *"z" * volume]
        names = [*outer, *image][-array.ndim :]
    spare = (letter for letter in string.ascii_lowercase if letter not in "czyx")
    return "".join(
        name if name in ("c", "z", "y", "x") and name not in names[:at] else next(spare)
        for at, name in enumerate(names)
    )
