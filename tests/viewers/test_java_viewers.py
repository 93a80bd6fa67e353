"""Results as ImageJ, old and new, and Bio-Formats show them. Each program starts once."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import pytest
import tifffile
from programs import serve
from viewers import IMAGEJS, JAVA_VIEWERS, checksums, open_all, require

roifile = require("roifile")

COMPRESSIONS = ["none", "lzw", "deflate", "packbits"]
CROP = "crop:x=6,y=4,width=20,height=16"


class Kind(NamedTuple):
    dtype: str
    channels: int
    planar: bool
    pages: int

    def __str__(self):
        return "-".join(map(str, self))

    def pixels(self):
        """Each plane is large enough for two strips, and the noise would show any predictor."""
        height = 1201 if self.planar or self.channels == 1 else 601
        size = (self.pages, self.channels, height, 224 // np.dtype(self.dtype).itemsize)
        return (np.random.default_rng(1).integers(-(2**15), 2**15, size)).astype(self.dtype)

    def write(self, path):
        pixels = self.pixels() if self.planar else np.moveaxis(self.pixels(), 1, -1)
        tifffile.imwrite(
            path,
            pixels if self.channels > 1 else pixels[..., 0],
            photometric="rgb" if self.channels in (3, 4) else "minisblack",
            planarconfig=None if self.channels == 1 else "separate" if self.planar else "contig",
            metadata=None,
        )


KINDS = [
    kind
    for kind in itertools.starmap(
        Kind, itertools.product(["u1", "u2", "i2", "f4"], range(1, 6), [False, True], [1, 2])
    )
    if kind.channels > 1 or not kind.planar
]


def opens_in_imagej(kind, compression):
    """ImageJ has no way to show the others, whoever wrote them."""
    if kind.channels == 1:
        return True
    plain = compression in ("default", "none")
    if kind.dtype == "u1":
        if kind.planar:
            return kind.channels == 3 and (compression != "none" or kind.pages == 1)
        return kind.channels in (3, 4)
    if kind.dtype != "u2" or kind.channels not in (3, 4):
        return False
    return (kind.channels == 3 and not kind.planar) or (plain and kind.pages == 1)


def ramp(*shape, dtype="u2"):
    return (np.arange(np.prod(shape)) % 251).reshape(shape).astype(dtype)


def table(red, green, blue):
    return np.uint8(np.outer([red, green, blue], np.arange(256)))


HYPERSTACK = ramp(2, 3, 2, 24, 32) * 257  # TZCYX
LABELS = [f"plane {number} é" for number in range(12)]


def rois():
    Roi, Type = roifile.ImagejRoi, roifile.ROI_TYPE
    box = {"left": 8, "top": 6, "right": 12, "bottom": 11}
    path = np.float32([0, 8, 6, 1, 12, 6, 1, 12, 11, 4])
    return [
        Roi(roitype=Type.RECT, **box),
        Roi(roitype=Type.LINE, x1=8, y1=6, x2=12, y2=11, **box),
        Roi.frompoints([[8, 6], [12, 6], [10, 11]]),
        Roi.frompoints([[8.5, 6.5], [12.0, 6.5], [10.0, 11.0]]),
        Roi(roitype=Type.RECT, shape_roi_size=len(path), multi_coordinates=path, **box),
        Roi(roitype=Type.OVAL, left=0, top=0, right=3, bottom=3),
    ]


def write_hyperstacks(folder):
    scale = {"axes": "TZCYX", "unit": "um", "spacing": 2.0, "mode": "composite"}
    drawn = [roi.tobytes() for roi in rois()]
    extras = {
        "LUTs": [table(0, 1, 0), table(1, 0, 1)],
        "Ranges": (257.0, 2570.0, 514.0, 5140.0),
        "Labels": LABELS,
        "Info": "by Zoë",
        "Properties": {"stain": "DAPI"},
        "ROI": drawn[0],
        "Overlays": drawn[1:],
    }
    imagej = {"imagej": True, "resolution": (1 / 0.3, 4)}
    tifffile.imwrite(folder / "plain.tif", HYPERSTACK, metadata=scale, **imagej)
    for name, order in [("little", "<"), ("big", ">")]:
        path = folder / f"{name}.tif"
        tifffile.imwrite(path, HYPERSTACK, byteorder=order, metadata=scale | extras, **imagej)
    sizes = {"PhysicalSizeX": 0.3, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.0}
    tifffile.imwrite(
        folder / "cells.ome.tif", HYPERSTACK, byteorder=">", metadata={"axes": "TZCYX"} | sizes
    )
    for name, about in {
        "dose": {"cf": 0, "c0": -5.0, "c1": 0.01, "vunit": "Gy"},
        "upwards": {"unit": "um", "inverty": "true"},
    }.items():
        pixels = np.full((24, 32), 2570, "u2")
        tifffile.imwrite(folder / f"{name}.tif", pixels, imagej=True, metadata=about)
    lut = table(1, 1, 0).astype("u2") * 256
    tifffile.imwrite(folder / "lut.tif", ramp(3, 24, 32), imagej=True, colormap=lut)


def ome(*files):
    """Each of these files holds one channel."""
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="3"><UUID FileName="{name}">urn:uuid:{c:036}'
        "</UUID></TiffData>"
        for c, name in enumerate(files)
    )
    channels = "".join(
        f'<Channel ID="Channel:{c}" SamplesPerPixel="1"/>' for c in range(len(files))
    )
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
        f'UUID="urn:uuid:{len(files) - 1:036}"><Image ID="Image:0"><Pixels ID="Pixels:0" '
        f'DimensionOrder="XYZCT" Type="uint16" SizeX="32" SizeY="24" SizeZ="3" SizeT="1" '
        f'SizeC="{len(files)}" PhysicalSizeX="0.5">{channels}{planes}</Pixels></Image></OME>'
    )


OTHER_TYPES = {"f16": "f2", "f64": "f8", "i32": "i4", "u32": "u4"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A folder with a folder of results for each run."""
    inputs, results = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("results")
    for folder in (inputs / "kinds", inputs / "hyperstacks", results / "beside"):
        folder.mkdir()
    for kind in KINDS:
        kind.write(inputs / f"kinds/{kind}.tif")
    with tifffile.TiffWriter(inputs / "kinds/unlike.tif") as file:
        file.write(ramp(8, 8, dtype="f4"), metadata=None)
        file.write(ramp(16, 16, dtype="f4"), metadata=None)
    write_hyperstacks(inputs / "hyperstacks")
    with serve() as server:
        for compression in ["default", *COMPRESSIONS]:
            flags = [] if compression == "default" else ["--tiff-compression", compression]
            for folder, step in [("kinds", "identity"), ("hyperstacks", CROP)]:
                server.filter(inputs / folder, "-o", results / compression, "-f", step, *flags)
        for name, flags in {
            "halved": ["-f", "resize:factor=0.5"],
            "u8": ["-f", "identity", "--type", "u8"],
            "i16": ["-f", "identity", "--type", "i16"],
            **{name: ["--type", name] for name in OTHER_TYPES},
        }.items():
            server.filter(inputs / "hyperstacks", "-o", results / name, *flags)
        for files in (["alone.ome.tif"], ["c0.ome.tif", "c1.ome.tif"]):
            for path in (results / "beside" / name for name in files):
                tifffile.imwrite(
                    path, ramp(3, 24, 32), description=ome(*files), metadata=None, photometric=1
                )
            server.filter(path, "-o", path.with_name(f"new-{path.name}"), "-f", "identity:offset=9")
    return results


@pytest.fixture(scope="module")
def show(results):
    everything = functools.cache(lambda viewer: open_all(viewer, sorted(results.glob("*/*"))))
    return lambda viewer, name: everything(viewer)[results / name]


@pytest.mark.parametrize("compression", ["default", *COMPRESSIONS])
@pytest.mark.parametrize("viewer", JAVA_VIEWERS)
def test_every_kind_of_image_has_its_samples(show, viewer, compression):
    wrong = []
    for kind in KINDS:
        pixels = kind.pixels()
        if viewer in IMAGEJS:
            if not opens_in_imagej(kind, compression):
                continue
            if (kind.dtype, kind.channels) == ("u1", 4):
                pixels = pixels[:, :3]  # ImageJ has no alpha.
        if show(viewer, f"{compression}/{kind}.tif").get("planes") != checksums(pixels):
            wrong.append(str(kind))
    assert wrong == []


@pytest.mark.parametrize("name", OTHER_TYPES)
def test_bioformats_opens_the_other_types(show, name):
    seen = show("bioformats", f"{name}/cells.ome.tif")
    assert seen["planes"] == checksums(HYPERSTACK.astype(OTHER_TYPES[name]))
    # OME cannot describe halves, so they are plain pages.
    assert seen["czt"] == ([1, 1, 12] if name == "f16" else [2, 3, 2])


@pytest.mark.parametrize("name", OTHER_TYPES)
def test_bioformats_opens_imagejs_hyperstack_in_the_other_types(show, name):
    seen = show("bioformats", f"{name}/plain.tif")
    assert seen["planes"] == checksums(HYPERSTACK.astype(OTHER_TYPES[name]))


@pytest.mark.parametrize("viewer", IMAGEJS)
def test_imagej_does_not_take_unlike_pages_for_a_stack(show, viewer):
    assert show(viewer, "default/unlike.tif")["planes"] == checksums(ramp(8, 8))


@pytest.mark.parametrize("compression", ["default", *COMPRESSIONS[:-1]])
@pytest.mark.parametrize("viewer", JAVA_VIEWERS)
def test_a_hyperstack_has_its_axes_and_scale(show, viewer, compression):
    for name in ["plain.tif", "big.tif"] + ([] if viewer in IMAGEJS else ["cells.ome.tif"]):
        seen = show(viewer, f"{compression}/{name}")
        assert seen["planes"] == checksums(HYPERSTACK[..., 4:20, 6:26]), name
        assert seen["czt"] == [2, 3, 2]
        assert seen["voxel"] == pytest.approx([0.3, 0.25, 2])
        assert show(viewer, f"halved/{name}")["voxel"] == pytest.approx([0.6, 0.5, 2])


@pytest.mark.parametrize("name", ["little.tif", "big.tif"])
@pytest.mark.parametrize("viewer", IMAGEJS)
def test_imagej_finds_its_tables_labels_and_rois(show, viewer, name):
    seen = show(viewer, f"default/{name}")
    assert seen["colours"] == [0x00FF00, 0xFF00FF]
    assert seen["ranges"] == [[257, 2570], [514, 5140]]
    assert (seen["labels"], seen["info"], seen["stain"]) == (LABELS, "by Zoë", "DAPI")
    assert seen["corner"] == pytest.approx([6 * 0.3, 4 * 0.25])
    box = [2, 2, 4, 5]
    assert seen["rois"] == [box, box, box, [2.5, 2.5, 3.5, 4.5], box]
    assert show(viewer, f"u8/{name}")["ranges"] == [[1, 10], [2, 20]]
    assert show(viewer, f"halved/{name}")["rois"] == []


@pytest.mark.parametrize("viewer", IMAGEJS)
def test_imagej_finds_the_lookup_table_of_sixteen_bits(show, viewer):
    assert show(viewer, "default/lut.tif")["colours"] == [0xFFFF00]


@pytest.mark.parametrize("viewer", IMAGEJS)
def test_imagej_measures_the_same_in_any_type(show, viewer):
    for run in ("default", "halved", "u8", "i16"):
        seen = show(viewer, f"{run}/dose.tif")
        assert (seen["value"], seen["value_unit"]) == (pytest.approx(20.7), "Gy"), run


@pytest.mark.parametrize("viewer", IMAGEJS)
def test_imagej_keeps_coordinates_that_count_upwards(show, viewer):
    assert show(viewer, "u8/upwards.tif")["corner"] == [0, 23]
    assert show(viewer, "default/upwards.tif")["corner"] == [6, 19]
    assert show(viewer, "halved/upwards.tif")["voxel"] == [2, 2, 1]


@pytest.mark.parametrize("name", ["new-alone.ome.tif", "new-c1.ome.tif"])
def test_bioformats_opens_a_result_and_not_the_input_beside_it(show, name):
    seen = show("bioformats", f"beside/{name}")
    assert seen["files"] == [name]
    assert seen["planes"] == checksums(ramp(3, 24, 32) + 9)
    assert (seen["czt"], seen["voxel"][0]) == ([1, 3, 1], 0.5)
