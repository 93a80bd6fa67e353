"""The folder beside a result in which it is made, and which says how far a run has come."""

import fcntl
import hashlib
import itertools
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sluice._error import Error

from ..blocks.work import Tallies

_LOCK = "sluice-zarr.lock"
_CREATED = "created"


@dataclass(frozen=True)
class Progress:
    """Its path names the chain and the input, so a late task of another run cannot write here."""

    path: Path

    @property
    def result(self) -> Path:
        return self.path / "result"

    def has(self, name: str) -> bool:
        return (self.path / "done" / name).exists()

    def mark(self, name: str) -> None:
        (self.path / "done" / name).touch()

    def save_tallies(self, name: str, tallies: Tallies) -> None:
        draft = self.path / f"{uuid.uuid4().hex}.npz"
        np.savez(draft, *(np.frombuffer(tally, np.uint8) for tally in tallies))
        draft.replace(self.path / "done" / name)

    def tallies(self, name: str) -> Tallies:
        with np.load(self.path / "done" / name) as saved:
            return [saved[key].tobytes() for key in saved.files]

    def note(self, notes: list[str]) -> None:
        """Keeps warnings for the run that finishes."""
        for note in set(notes):
            draft = self.path / uuid.uuid4().hex
            draft.write_text(note)
            draft.replace(self.path / f"{hashlib.sha256(note.encode()).hexdigest()}.txt")

    def notes(self) -> list[str]:
        return sorted(file.read_text() for file in self.path.glob("*.txt"))


class Destination:
    """Where a result goes. Raises Error where it may not."""

    def __init__(
        self, path: Path, sources: Iterable[Path], fingerprint: str, overwrite: bool
    ) -> None:
        self._name, self._path, self._overwrite = path, path.resolve(), overwrite
        self._folder = Path(f"{self._path}.partial")
        self.progress = Progress(self._folder / fingerprint)
        for source, own in itertools.product(sources, (self._path, self._folder.resolve())):
            if own.is_relative_to(source) or source.is_relative_to(own):
                raise Error(f"{path} would be written over the input, or into it", "bad_option")
        if _is_taken(self._folder) and not (self._folder / _LOCK).exists():
            raise Error(
                f"{self._folder} is in the way, and is not a half-done result", "bad_option"
            )
        # A run may have been killed between naming its result and clearing up.
        self.is_named = (
            _is_taken(self._path)
            and self.progress.has(_CREATED)
            and not self.progress.result.exists()
        )
        if not self.is_named:
            self._check_may_write()

    def room(self) -> int:
        """The bytes that are free, or already hold a part of the result."""
        files = (file for file in self.progress.result.rglob("*") if file.is_file())
        existing = next(folder for folder in self._path.parents if folder.exists())
        return shutil.disk_usage(existing).free + sum(file.stat().st_size for file in files)

    @contextmanager
    def making(self, create: Callable[[Path], None]) -> Iterator[None]:
        """Gives the result its name once the body has filled it. `create` makes an empty one."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = (self._folder / _LOCK).open("a")
        except OSError as error:
            raise Error(f"{self._name} cannot be written: {error.strerror}", "bad_option") from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Error(f"another run is writing {self._name}", "bad_option") from None
            if not self.is_named:
                self._begin(create)
            yield
            if not self.is_named:
                self._name_result()
            for replaced in self._folder.glob("*.discarded"):  # First, as it may take long.
                shutil.rmtree(replaced)
            self._discard(self.progress.path)
            shutil.rmtree(self._folder)

    def _check_may_write(self) -> None:
        if not _is_taken(self._path):
            return
        if not any((self._path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")):
            raise Error(f"{self._name} exists and is no Zarr, so it is left alone", "bad_option")
        if not self._overwrite:
            raise Error(f"{self._name} exists; use --overwrite to replace it", "bad_option")

    def _begin(self, create: Callable[[Path], None]) -> None:
        progress = self.progress
        for other in set(self._folder.iterdir()) - {progress.path, self._folder / _LOCK}:
            if other.suffix != ".discarded" and not self._overwrite:
                raise Error(
                    f"{self._folder} holds a half-done result of another input, chain or --block; "
                    "finish it with the command that began it, or use --overwrite to begin again",
                    "bad_option",
                )
            self._discard(other)
        if not (progress.has(_CREATED) and progress.result.exists()):
            self._discard(progress.path)
            (progress.path / "done").mkdir(parents=True)
            create(progress.result)
            progress.mark(_CREATED)

    def _name_result(self) -> None:
        for draft in list(self.progress.result.rglob("*.partial")):  # Zarr's, from a killed task.
            if draft.is_file():
                draft.unlink()
        self._check_may_write()
        if _is_taken(self._path):
            self._path.rename(self._aside())
        self.progress.result.rename(self._path)

    def _discard(self, path: Path) -> None:
        """Renames it first, as half of it could be taken for progress."""
        if path.exists():
            shutil.rmtree(path.rename(self._aside()))

    def _aside(self) -> Path:
        return self._folder / f"{uuid.uuid4().hex}.discarded"


def _is_taken(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else os.path.lexists(path)
