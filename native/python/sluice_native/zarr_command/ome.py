"""The metadata of an OME-Zarr image, and how it follows a chain."""

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import zarr
from sluice._error import Error

from ..blocks.job import Job, Source

_VERSIONS = {2: "0.4", 3: "0.5"}  # By Zarr's.
_METRES = {"angstrom": 1e-10, "nanometer": 1e-9, "micrometer": 1e-6, "millimeter": 1e-3, "meter": 1}
_NO_IMAGES = {
    "plate": "it is a plate; give one of its images, such as A/1/0 in it",
    "well": "it is a well; give one of its images, such as 0 in it",
    "bioformats2raw.layout": "it is a series of images; give one of them, such as 0 in it",
    "labels": "it holds labels, which are no intensities",
    "image-label": "it holds labels, which are no intensities",
}


class Level(NamedTuple):
    """One array of a result. A sample covers `factors` of those of the level before."""

    path: str
    shape: tuple[int, ...]
    factors: tuple[int, ...]


class Multiscale:
    """Raises Error for any group but an image of version 0.4 or 0.5."""

    def __init__(self, group: Any, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.attributes = group.attrs.asdict()
        ome = _ome_in(self.attributes)
        refused = [name for name in _NO_IMAGES if name in ome]
        if refused and ("multiscales" not in ome or "image-label" in ome):
            raise Error(_NO_IMAGES[refused[-1]], "unsupported_file")
        if "multiscales" not in ome:
            members = ", ".join(sorted(group.keys())[:5]) or "nothing"
            cause = f"it is a group but no OME-Zarr image; give an array in it, which has {members}"
            raise Error(cause, "unsupported_file")
        first, *others = ome["multiscales"]
        wanted = _VERSIONS[group.metadata.zarr_format]
        if (version := ome.get("version", first.get("version", wanted))) != wanted:
            cause = f"it is OME-Zarr {version}; only 0.4 in Zarr 2 and 0.5 in Zarr 3 are read"
            raise Error(cause, "unsupported_file")

        self.letters = _letters(first["axes"])
        self.paths = [dataset["path"] for dataset in first["datasets"]]
        self.arrays = [group[path] for path in self.paths]
        if not all(isinstance(a, zarr.Array) and a.ndim == len(self.letters) for a in self.arrays):
            raise Error("its levels are not arrays with the axes that it names", "corrupt_file")
        if any(0 in array.shape for array in self.arrays):
            raise Error("one of its levels has no samples", "not_an_image")
        placed = [self._placement(dataset) for dataset in first["datasets"]]
        self.scales = [scale for scale, _ in placed]
        self.translation = placed[0][1]
        self._shared_scale, _ = self._placement(first)
        if others:
            warn("only the first of its multiscales was filtered, and the others were left out")
        if left := sorted(set(group.keys()) - {path.split("/")[0] for path in self.paths}):
            warn(f"only the image was carried over, and not its {', '.join(left)}")

    @property
    def voxel(self) -> tuple[float, float]:
        """Its sides across and in depth, or zeros where they cannot be compared."""
        axes = _ome_in(self.attributes)["multiscales"][0]["axes"]
        x, z = self.letters.find("x"), self.letters.find("z")
        if z < 0:
            return 0, 0
        sides, units = self.scales[0] * self._shared_scale, [axis.get("unit") for axis in axes]
        if units[x] == units[z]:
            return sides[x], sides[z]
        return sides[x] * _METRES.get(units[x], 0), sides[z] * _METRES.get(units[z], 0)

    def levels_of(self, job: Job) -> list[Level]:
        """As many as the input has, each shrunk as there."""
        order = _order(job)
        shape = tuple(job.result.lengths.values())
        levels = [Level(self.paths[0], shape, (1,) * len(shape))]
        pairs = zip(itertools.pairwise(self.scales), itertools.pairwise(self.arrays), strict=True)
        for path, ((fine, coarse), (large, small)) in zip(self.paths[1:], pairs, strict=True):
            # Some writers give every level the same scale, or none.
            unsaid = coarse == fine
            ratios = np.where(unsaid, np.divide(large.shape, small.shape), coarse / fine)
            factors = np.maximum(1, ratios.round()).astype(int)
            rounded = unsaid & (abs(large.shape / factors - small.shape) < 1)
            if (~rounded & (abs(ratios / factors - 1) > 0.1)).any():
                self._warn("its levels shrink by no whole factors, so the nearest were taken")
            keeps_rest = np.multiply(small.shape, factors) > large.shape
            factors = np.minimum(factors[order], levels[-1].shape)
            lengths = (levels[-1].shape + keeps_rest[order] * (factors - 1)) // factors
            levels.append(Level(path, tuple(lengths.tolist()), tuple(factors.tolist())))
        return levels

    def attributes_of(self, jobs: Sequence[Job], levels: Sequence[Level]) -> dict[str, Any]:
        """The result's. There is a job for each channel."""
        attributes: dict[str, Any] = copy.deepcopy(self.attributes)
        ome = _ome_in(attributes)
        del ome["multiscales"][1:]
        self._place(ome["multiscales"][0], jobs[0], levels)
        if isinstance(ome.get("omero"), dict):
            self._follow_display(ome["omero"], jobs)
        return attributes

    def _place(self, multiscale: dict[str, Any], job: Job, levels: Sequence[Level]) -> None:
        """A translation is the position of the first sample's centre."""
        order, sources = _order(job), _sources(job)
        steps = np.array([abs(source.scale) for source in sources])
        lengths = np.array(levels[0].shape)
        edges = np.array([source.offset for source in sources])
        reversed_ = np.array([source.scale < 0 for source in sources])
        if reversed_.any() or order != sorted(order):
            self._warn("the image was turned or flipped, which its coordinates cannot say")
        edges -= reversed_ * steps * lengths
        scale = self.scales[0][order]
        translation = self.translation[order] + scale * (edges + (steps - 1) / 2)
        scale = scale * steps
        for dataset, level in zip(multiscale["datasets"], levels, strict=True):
            translation = translation + scale * (np.array(level.factors) - 1) / 2
            scale = scale * level.factors
            had_translation = len(dataset.get("coordinateTransformations") or ()) > 1
            dataset["coordinateTransformations"] = [
                {"type": "scale", "scale": scale.tolist()},
                {"type": "translation", "translation": translation.tolist()},
            ][: 1 + bool(had_translation or translation.any())]
        for shared in multiscale.get("coordinateTransformations") or ():
            shared[shared["type"]] = [shared[shared["type"]][at] for at in order]
        units = [axis.pop("unit", None) for axis in multiscale["axes"]]
        for axis, at in zip(multiscale["axes"], order, strict=True):
            if units[at] is not None:
                axis["unit"] = units[at]
        if len(levels) > 1:
            multiscale.pop("metadata", None)  # It says how the input's levels were made.
            multiscale["type"] = "mean"

    def _follow_display(self, omero: dict[str, Any], jobs: Sequence[Job]) -> None:
        """What is null, or otherwise not as it should be, stays as it is."""
        channels = omero.get("channels")
        for channel, job in zip(channels if isinstance(channels, list) else (), jobs, strict=False):
            window = _member(channel, "window")
            gain, offset = job.result.blocks.levels or (0, 0)
            if window and gain <= 0:
                self._warn(
                    "the chain changes what values mean, and omero's windows are the input's"
                )
            elif abs(gain - 1) > 1e-5 or offset:
                for key in ("min", "max", "start", "end"):
                    if isinstance(window.get(key), int | float):
                        window[key] = window[key] * gain + offset
        result, defaults = jobs[0].result, _member(omero, "rdefs")
        if isinstance(defaults.get("defaultZ"), int | float) and "D" in result.sources:
            _, scale, offset = result.sources["D"]
            place = int((defaults["defaultZ"] + 0.5 - offset) / scale)
            defaults["defaultZ"] = min(max(place, 0), result.lengths["D"] - 1)

    def _placement(self, owner: dict[str, Any]) -> tuple[Any, Any]:
        found = {"scale": np.ones(len(self.letters)), "translation": np.zeros(len(self.letters))}
        for each in owner.get("coordinateTransformations") or ():
            kind = each["type"]
            if kind not in found or len(each.get(kind, ())) != len(self.letters):
                cause = f"its {kind} is not a scale or a translation with a number for each axis"
                raise Error(cause, "unsupported_file")
            found[kind] = np.array(each[kind], float)
        if not (found["scale"] > 0).all():
            raise Error("its scales are not all positive", "unsupported_file")
        return found["scale"], found["translation"]


def _ome_in(attributes: dict[str, Any]) -> dict[str, Any]:
    ome: dict[str, Any] = attributes.get("ome", attributes)
    return ome


def _member(owner: Any, name: str) -> dict[str, Any]:
    member = owner.get(name) if isinstance(owner, dict) else None
    return member if isinstance(member, dict) else {}


def _letters(axes: list[dict[str, Any]]) -> str:
    space = [axis["name"].lower() for axis in axes if axis.get("type") == "space"]
    if len(space) not in (2, 3):
        raise Error(f"it has {len(space)} axes in space, not two or three", "unsupported_file")
    usual = list("zyx"[-len(space) :])
    spare = {
        "space": iter(space if sorted(space) == sorted(usual) else usual),
        "channel": iter("c"),
        "time": iter("t"),
    }
    others = iter("abefg")
    return "".join(
        next(spare.get(axis.get("type", ""), others), "") or next(others) for axis in axes
    )


def _sources(job: Job) -> list[Source]:
    return [job.result.sources.get(axis, Source(axis, 1, 0)) for axis in job.lengths]


def _order(job: Job) -> list[int]:
    """For each axis of the result, the number of the input's that it runs along."""
    return [list(job.lengths).index(source.axis) for source in _sources(job)]
