"""Files with random metadata, and what their users' own libraries make of such files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from pictures import Pixels
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine, GCPTransformer, RPCTransformer

Random = np.random.Generator
# From columns and rows, with 0 at the first pixel's centre, or back.
Mapping = Callable[[Pixels, Pixels], tuple[Pixels, Pixels]]


@dataclass
class Reading:
    samples: Pixels
    to_world: Mapping
    from_world: Mapping
    physical: Callable[[Pixels], Pixels] | None = None  # Where the file calibrates its samples.
    anchored: bool = True  # The world has an origin, and not only a scale.
    turns: bool = True  # Its axes may run any way in the picture.


def on_grid(samples: Pixels, size: tuple, origin: tuple | None, **rest: object) -> Reading:
    x0, y0 = origin or (0, 0)
    return Reading(
        samples,
        lambda x, y: ((x + 0.5 - x0) * size[0], (y + 0.5 - y0) * size[1]),
        lambda x, y: (x / size[0] + x0 - 0.5, y / size[1] + y0 - 0.5),
        anchored=origin is not None,
        turns=False,
        **rest,
    )


def write_geotiff(path: Path, pixels: Pixels, random: Random) -> None:
    height, width = pixels.shape
    size = random.uniform(1e-4, 3e-4, 2)
    grid = Affine.translation(*random.uniform(-50, 50, 2))
    grid @= Affine.rotation(random.choice([0, 25])) @ Affine.scale(size[0], -size[1])
    corners = [(0, 0), (width, 0), (0, height), (width, height)]
    line, sample = np.zeros((2, 20))
    line[1:3], sample[1:3] = (0.1, -1), (1, 0.2)
    one = [1] + [0] * 19
    camera = (0, 1, 10, 0.01, one, list(line), 40, 50, 20, 0.01, one, list(sample), 35, 45)
    place = random.choice(
        [
            {"transform": grid, "crs": "EPSG:4326"},
            {"transform": grid, "crs": "EPSG:4326"},
            {
                "gcps": [GroundControlPoint(y, x, *(grid @ (x, y))) for x, y in corners],
                "crs": "EPSG:4326",
            },
            {"rpcs": RPC(*camera)},
        ]
    )
    storage = random.choice([{}, {"compress": "lzw"}, {"tiled": True, "compress": "deflate"}])
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, dtype=pixels.dtype, **place, **storage
    ) as file:
        file.update_tags(AREA_OR_POINT=random.choice(["Area", "Point"]))
        if random.random() < 0.7:
            file.scales, file.offsets = [random.uniform(0.01, 3)], [random.choice([0, -40.5])]
        if random.random() < 0.3:
            file.nodata = 0
        file.write(pixels, 1)


def read_geotiff(path: Path) -> Reading:
    with rasterio.open(path) as file:
        if file.rpcs:
            model = RPCTransformer(file.rpcs, RPC_PIXEL_ERROR_THRESHOLD=1e-4)
        elif file.gcps[0]:
            model = GCPTransformer(file.gcps[0])
        else:
            model = rasterio.transform.AffineTransformer(file.transform)
        scale, offset = file.scales[0], file.offsets[0]
        return Reading(
            file.read(1),
            lambda x, y: model.xy(y, x),
            lambda x, y: tuple(np.array(model.rowcol(x, y, op=float))[::-1] - 0.5),
            None if (scale, offset) == (1, 0) else lambda samples: samples * scale + offset,
        )


def write_fits(path: Path, pixels: Pixels, random: Random) -> None:
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 20.0}
    cards |= {"CRPIX1": random.uniform(-20, 90), "CRPIX2": random.uniform(-20, 90)}
    matrix = np.array([[-1, 0.3], [0.2, 1.1]])
    steps = {"CDELT1": random.uniform(1e-4, 1e-3), "CDELT2": random.uniform(1e-4, 1e-3)}

    def spelt(name: str, factor: float) -> dict:
        return {name.format(i + 1, j + 1): factor * v for (i, j), v in np.ndenumerate(matrix)}

    cards |= random.choice(
        [
            steps,
            steps | {"CROTA2": 30.0},
            steps | spelt("PC{}_{}", 1),
            steps | spelt("PC00{}00{}", 1),
            spelt("CD{}_{}", 5e-4),
            spelt("CD00{}00{}", 5e-4),
        ]
    )
    if random.random() < 0.3:
        cards |= {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 2}
        cards |= {"A_2_0": 3e-4, "A_1_1": -2e-4, "B_0_2": 4e-4}
    if random.random() < 0.7:
        cards["BUNIT"] = "K"
    fits.writeto(path, pixels, fits.Header(cards))


def read_fits(path: Path) -> Reading:
    with fits.open(path, memmap=False) as file:
        header = file[0].header.copy()
        gain = header.get("BSCALE", 1)
        sky = WCS(header)
        return Reading(
            file[0].data / gain,
            lambda x, y: sky.all_pix2world(x, y, 0),
            lambda x, y: sky.all_world2pix(x, y, 0),
            (lambda samples: samples * gain) if "BUNIT" in header else None,
        )


def write_imagej(path: Path, pixels: Pixels, random: Random) -> None:
    said = {"unit": "um", "xorigin": random.choice([0, 12.5]), "yorigin": random.choice([0, -3])}
    if random.random() < 0.7 and pixels.dtype != "f4":
        said |= {"cf": 0, "c0": random.choice([0, 7.5]), "c1": 0.25, "vunit": "OD"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=random.uniform(1, 9, 2), metadata=said)


def read_imagej(path: Path) -> Reading:
    with tifffile.TiffFile(path) as file:
        said = file.imagej_metadata
        return on_grid(
            file.asarray(),
            1 / np.array(file.pages[0].resolution),
            (said.get("xorigin", 0), said.get("yorigin", 0)),
            physical=(lambda samples: said["c0"] + said["c1"] * samples) if "cf" in said else None,
        )


def write_ome(path: Path, pixels: Pixels, random: Random) -> None:
    sizes = {f"PhysicalSize{axis}": random.uniform(0.1, 2) for axis in "XY"}
    tifffile.imwrite(path, pixels, ome=True, metadata=sizes)


def read_ome(path: Path) -> Reading:
    with tifffile.TiffFile(path) as file:
        said = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels").attrib
        assert (int(said["SizeY"]), int(said["SizeX"])) == file.pages[0].shape
        return on_grid(file.asarray(), [float(said[f"PhysicalSize{a}"]) for a in "XY"], None)


EXIF, FOCAL_PLANE = 34665, (41486, 41487)


def write_photograph(path: Path, pixels: Pixels, random: Random) -> None:
    exif = Image.Exif()
    exif[EXIF] = dict(zip(FOCAL_PLANE, random.uniform(50, 900, 2), strict=True))
    Image.fromarray(pixels).save(path, exif=exif)


def read_photograph(path: Path) -> Reading:
    with Image.open(path) as image:
        said = image.getexif().get_ifd(EXIF)
        return on_grid(np.asarray(image), [1 / float(said[code]) for code in FOCAL_PLANE], None)


# The extension, the writer, the reader, and the types that both take.
KINDS = {
    "geotiff": (".tif", write_geotiff, read_geotiff, ["u8", "u16", "i16", "f32"]),
    "fits": (".fits", write_fits, read_fits, ["u8", "u16", "i16", "f32"]),
    "imagej": (".tif", write_imagej, read_imagej, ["u8", "u16", "f32"]),
    "ome": (".ome.tif", write_ome, read_ome, ["u8", "u16", "i16", "f32"]),
    "photograph": (".png", write_photograph, read_photograph, ["u8", "u16"]),
}
