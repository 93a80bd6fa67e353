"""What OME, tifffile and instruments say in a TIFF's description is true of the result."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from programs import Filter

CROP = "crop:x=10,y=4,width=20,height=16"
HALVE = "resize:factor=0.5"
SCHEMA = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
PLANE = np.arange(24 * 40, dtype="u2").reshape(24, 40)


def image(content: str, name: str = "0", width: int = 40, depth: int = 1, more: str = "") -> str:
    return (
        f'<Image ID="Image:{name}"><Pixels ID="Pixels:{name}" DimensionOrder="XYZCT" Type="uint16" '
        f'SizeX="{width}" SizeY="24" SizeZ="{depth}" SizeC="1" SizeT="1" PhysicalSizeX="0.2" '
        f'BigEndian="true" SignificantBits="12">{content}</Pixels>{more}</Image>'
    )


def write_ome(path: Path, body: str, pages: tuple = (PLANE,)) -> Path:
    with tifffile.TiffWriter(path, byteorder=">") as writer:
        text = f'<?xml version="1.0"?><OME xmlns="{SCHEMA}" UUID="urn:uuid:1">{body}</OME>'
        for index, page in enumerate(pages):
            writer.write(page, description=None if index else text, metadata=None)
    return path


def description(path: Path) -> str:
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.description


def found(path: Path, name: str) -> list[dict]:
    return [
        it.attrib for it in ElementTree.fromstring(description(path)).findall(f".//{{*}}{name}")
    ]


def test_each_ome_image_has_its_own_size(through: Filter, source: Path) -> None:
    body = image('<TiffData IFD="0"/>') + image('<TiffData IFD="1"/>', "1", width=20)
    path = write_ome(source / "a.tif", body, (PLANE, PLANE[:, :20]))
    result, said = through(path, "--type", "f32", step=HALVE)
    assert said == ""
    names = ["SizeX", "SizeY", "PhysicalSizeX", "Type", "BigEndian", "SignificantBits"]
    assert [[pixels[name] for name in names] for pixels in found(result, "Pixels")] == [
        [width, "12", "0.4", "float", "false", "32"] for width in ("20", "10")
    ]
    with tifffile.TiffFile(result) as tiff:
        assert [series.shape for series in tiff.series] == [(12, 20), (12, 10)]


def test_an_ome_file_of_a_set_stands_alone(through: Filter, source: Path) -> None:
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{z}.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    planes += "".join(f'<Plane TheZ="{z}" TheC="0" TheT="0" PositionZ="{z}"/>' for z in range(3))
    result, said = through(write_ome(source / "1.tif", image(planes, depth=3)))
    assert "other files of its set were dropped" in said
    assert "UUID" not in description(result)
    assert found(result, "Pixels")[0]["SizeZ"] == "1"
    assert [(it["TheZ"], it["PositionZ"]) for it in found(result, "Plane")] == [("0", "1")]
    assert np.array_equal(tifffile.imread(result), PLANE)


def test_a_plane_that_names_its_file_twice_names_none(through: Filter, source: Path) -> None:
    name = '<UUID FileName="1.tif">urn:uuid:1</UUID>'
    result, _ = through(write_ome(source / "1.tif", image(f"<TiffData>{name * 2}</TiffData>")))
    assert found(result, "TiffData")
    assert "UUID" not in description(result)


def test_a_link_to_a_companion_is_dropped(through: Filter, source: Path) -> None:
    link = '<BinaryOnly MetadataFile="a.companion.ome" UUID="urn:uuid:2"/>'
    result, said = through(write_ome(source / "a.tif", link))
    assert "companion" in said
    assert description(result) == ""


def test_ome_rois_follow(through: Filter, source: Path) -> None:
    shapes = ['<Rectangle ID="s" X="12" Y="6" Width="8" Height="4"/>', '<Point X="2" Y="2"/>']
    rois = "".join(f'<ROI ID="{i}"><Union>{it}</Union></ROI>' for i, it in enumerate(shapes))
    planes = '<TiffData/><Plane TheZ="0" TheC="0" TheT="0" PositionX="7" PositionZ="3"/>'
    path = write_ome(
        source / "a.tif", image(planes, more='<ROIRef ID="0"/><ROIRef ID="1"/>') + rois
    )
    result, said = through(path, step=HALVE)
    assert said == ""
    assert found(result, "Point") == [{"X": "1", "Y": "1"}]
    assert found(result, "Plane")[0]["PositionX"] == "7"

    result, said = through(path, "-f", HALVE, step=CROP)
    assert "ROIs were dropped" in said
    assert "stage positions were dropped" in said
    assert found(result, "Rectangle") == [
        {"ID": "s", "X": "1", "Y": "1", "Width": "4", "Height": "2"}
    ]
    assert found(result, "ROIRef") == found(result, "ROI") == [{"ID": "0"}]
    assert set(found(result, "Plane")[0]) == {"TheZ", "TheC", "TheT", "PositionZ"}


def test_an_annotation_that_states_the_old_size_is_dropped(through: Filter, source: Path) -> None:
    entries = '<M K="Width">40</M><M K="Stain">DAPI</M><M K="Pixel size (um)">0.2</M>'
    notes = f'<MapAnnotation ID="n"><Value>{entries}</Value></MapAnnotation>'
    body = image("<TiffData/>") + f"<StructuredAnnotations>{notes}</StructuredAnnotations>"
    result, said = through(write_ome(source / "a.tif", body), step=HALVE)
    assert "annotations were dropped" in said
    assert found(result, "M") == [{"K": "Stain"}]


def test_a_users_fields_beside_the_shape(through: Filter, source: Path) -> None:
    fields = {"axes": "ZYX", "PhysicalSizeX": 0.2, "pixel_size": 0.2, "stain": "a, b"}
    tifffile.imwrite(source / "a.tif", np.stack([PLANE] * 2), metadata=fields)
    result, said = through(source / "a.tif", step=HALVE)
    assert "were dropped" in said
    expected = {"shape": [2, 12, 20], "axes": "ZYX", "PhysicalSizeX": 0.4, "stain": "a, b"}
    assert json.loads(description(result)) == expected


@pytest.mark.parametrize(("step", "kept"), [("gaussian", True), (HALVE, False), ("sobel", False)])
def test_an_instruments_description(through: Filter, source: Path, step: str, kept: bool) -> None:
    text = '{"PixelSizeUm": 0.2, "Width": 40}'
    tifffile.imwrite(source / "a.tif", PLANE, description=text, metadata=None)
    result, said = through(source / "a.tif", step=step)
    assert description(result) == (text if kept else "")
    assert ("instrument's description was dropped" in said) != kept


def test_a_lost_tag_is_named_in_words(through: Filter, source: Path) -> None:
    photoshop = (34377, "B", 8, b"8BIM\0\0\0\0")
    tifffile.imwrite(source / "a.tif", PLANE, extratags=[photoshop], metadata=None)
    _, said = through(source / "a.tif")
    assert "Photoshop" in said
    assert "34377" not in said


def test_imagejs_info_loses_the_lines_that_are_stale(through: Filter, source: Path) -> None:
    info = " SizeX = 40\nStain = \u03b1-tubulin\nPixelType = uint16\nSizeZ = 1"
    tifffile.imwrite(source / "a.tif", PLANE, imagej=True, metadata={"Info": info})
    result, said = through(source / "a.tif", "--type", "u8", step=HALVE)
    assert "ImageJ's info were dropped" in said
    with tifffile.TiffFile(result) as tiff:
        assert tiff.imagej_metadata["Info"] == "Stain = \u03b1-tubulin\nSizeZ = 1"
