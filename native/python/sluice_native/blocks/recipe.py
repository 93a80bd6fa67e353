"""A chain on its way to worker processes."""

import functools
import hashlib
import pickle
from typing import Any

from sluice._recipe import Chain, Step, chain_message, check_message_size
from sluice._wire import pb

from .. import _core
from .._recipes import ArrayOptions, LoadedStep, core_steps, load_steps, options_message


class Recipe:
    """Steps and options with all that they name. A process that unpickles one checks it once."""

    def __init__(self, state: bytes) -> None:
        self._state = state
        steps, options = pickle.loads(state)
        self.steps = [LoadedStep(*step) for step in steps]
        self.options = pb.Options.FromString(options)
        self.chain = _core.Chain(core_steps(self.steps), _core.Options(self.options))

    @classmethod
    def of(cls, steps: Chain, options: ArrayOptions, volume: bool) -> "Recipe":
        message = options_message(options, ArrayOptions)
        message.volume = volume
        loaded = [tuple(step) for step in load_steps(steps)]
        return cls(pickle.dumps((loaded, message.SerializeToString())))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._state,)

    @functools.cached_property
    def digest(self) -> str:
        """The same in every run, which a pickle need not be."""
        digest = hashlib.sha256(self.options.SerializeToString(deterministic=True))
        for text, taps, references in self.steps:
            sizes = {key: len(file) for key, file in references.items()}
            digest.update(repr((text, None if taps is None else taps.shape, sizes)).encode())
            for data in (b"" if taps is None else taps.tobytes(), *references.values()):
                digest.update(data)
        return digest.hexdigest()

    @functools.cached_property
    def for_servers(self) -> tuple[Any, list[bytes]]:
        """The proto's Recipe, and the files that follow it."""
        files: list[bytes] = []
        steps = [Step(text, taps, **references) for text, taps, references in self.steps]
        message = pb.Recipe(chain=chain_message(steps, files), options=self.options)
        check_message_size(message)
        return message, files


_unpickled_once = functools.lru_cache(maxsize=4)(Recipe)


def _unpickled(state: bytes) -> Recipe:
    return _unpickled_once(state)
