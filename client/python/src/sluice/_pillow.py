"""Pillow images, which travel as uncompressed TIFFs.

Bare pixels could not say that they have alpha, CMYK or a profile, nor what a chain made of those.
Pillow is imported only once the caller has passed one of its images.
"""

from __future__ import annotations

import io
import sys
import threading
from typing import TYPE_CHECKING, TypeAlias, TypeGuard
from weakref import WeakValueDictionary

import numpy as np

if TYPE_CHECKING:
    from PIL import Image

    PillowImage: TypeAlias = Image.Image

# The mode in which each other one is filtered.
_CONVERSIONS = {
    "1": "L",
    "P": "RGB",
    "PA": "RGBA",
    "La": "LA",
    "RGBa": "RGBA",
    "RGBX": "RGB",
    "YCbCr": "RGB",
    "HSV": "RGB",
}
_WITH_ALPHA = {"1": "LA", "L": "LA", "P": "RGBA", "RGB": "RGBA"}
_GREY_DTYPES = ("uint8", "uint16", "int16", "int32", "float32", "bool")

# Pillow decodes a file on first use, which two threads must not do at once.
_loading: WeakValueDictionary[int, threading.Lock] = WeakValueDictionary()
_loading_lock = threading.Lock()


def is_image(item: object) -> TypeGuard[PillowImage]:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(item, module.Image)


def plain_copy(image: PillowImage, keep_palette: bool = False) -> PillowImage:
    """The picture as it is displayed, with only its profile in `info`. Raises ValueError.

    Its mode is L, LA, RGB, RGBA, CMYK, LAB, I;16, I or F, or with `keep_palette` also P.
    """
    from PIL import Image, ImageOps

    if 0 in image.size:
        raise ValueError(f"the Pillow image is empty: its size is {image.size}")
    with _loading_lock:
        lock = _loading.setdefault(id(image), threading.Lock())
    try:
        with lock:
            upright = ImageOps.exif_transpose(image)
    except Exception as error:  # Each of Pillow's decoders has exceptions of its own.
        name = getattr(image, "filename", "") or "the image"
        raise ValueError(f"Pillow cannot load {name}: {error}") from None

    mode = _filtered_mode(upright, keep_palette)
    if mode.startswith("I;16"):  # Pillow's own conversion between byte orders clips at 255.
        plain = Image.fromarray(np.asarray(upright).astype("<u2"))
    else:
        plain = upright if mode == upright.mode else upright.convert(mode)
    plain.info = _profile_of(image)
    return plain


def to_tiff(image: PillowImage, keep_palette: bool = False) -> memoryview:
    """Raises ValueError."""
    plain = plain_copy(image, keep_palette)
    file = io.BytesIO()
    try:
        plain.save(file, "TIFF")
    except Exception as error:
        raise ValueError(f"Pillow cannot pass on this {image.mode} image: {error}") from None
    return memoryview(file.getvalue())


def from_tiff(file: bytes, dtype: str, channels: int) -> PillowImage:
    """Raises ValueError where no mode holds the samples, some of which Pillow would truncate."""
    from PIL import Image, UnidentifiedImageError

    refusal = f"a Pillow image cannot hold {channels} channel{'s' * (channels > 1)} of {dtype}"
    if dtype not in (_GREY_DTYPES if channels == 1 else ("uint8",)):
        raise ValueError(refusal)
    try:
        with Image.open(io.BytesIO(file), formats=["TIFF"]) as tiff:
            image = tiff.copy()
    except UnidentifiedImageError:
        raise ValueError(refusal) from None
    except Exception as error:
        raise ValueError(f"Pillow cannot load the result: {error}") from None
    if len(image.getbands()) != channels or image.mode == "RGBX":
        raise ValueError(refusal)
    image.info = _profile_of(image)
    return image


def _filtered_mode(image: PillowImage, keep_palette: bool) -> str:
    has_key = image.info.get("transparency") is not None
    if image.mode == "P" and image.palette and image.palette.mode == "RGBA":
        has_key = True
    if keep_palette and image.mode in ("P", "PA"):
        if has_key or image.mode == "PA":
            raise ValueError("a Pillow image's palette cannot be kept with its transparency")
        return "P"
    if has_key and image.mode.startswith("I"):
        raise ValueError(
            f"a Pillow image of mode {image.mode} cannot have its transparent value as alpha; "
            "pass its file, or delete its info['transparency']"
        )
    if has_key and image.mode in _WITH_ALPHA:
        return _WITH_ALPHA[image.mode]
    return _CONVERSIONS.get(image.mode, image.mode)


def _profile_of(image: PillowImage) -> dict[str | tuple[int, int], object]:
    profile = image.info.get("icc_profile")
    return {"icc_profile": profile} if profile else {}
