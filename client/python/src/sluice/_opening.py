"""What each stream of one `map` begins with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._recipe import NewSetting, new_setting
from ._wire import chunk_requests, pb


@dataclass(frozen=True)
class Opening:
    messages: tuple[bytes, ...]  # The recipe, and the chunks of its references.
    extra_results: int
    new_setting: NewSetting | None

    @property
    def has_references(self) -> bool:
        return len(self.messages) > 1

    def seconds_to_accept(self, timeout: float) -> float:
        """The server receives and decodes references before it answers. A chunk is a MiB."""
        return timeout + (60 + len(self.messages) if self.has_references else 0)


def make_opening(recipe: Any, files: Sequence[bytes], for_blocks: bool = False) -> Opening:
    chunks = (chunk for file in files for chunk in chunk_requests(memoryview(file)))
    first = pb.FilterRequest(recipe=recipe).SerializeToString()
    newest = NewSetting(2, "client", "blocks") if for_blocks else new_setting(recipe)
    return Opening((first, *chunks), len(recipe.also), newest)
