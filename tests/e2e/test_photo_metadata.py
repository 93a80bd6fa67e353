"""EXIF, XMP and PNG's chunks after a change, as Pillow and ElementTree read them."""

import io
import struct
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import noise, save
from PIL import Image, ImageCms, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

EXIF, INTEROPERABILITY, MAKER_NOTE = 34665, 40965, 37500
CROP = "crop:x=10,y=30,width=40,height=20"  # Of 100 x 80.
HALVE = "resize:factor=0.5"
ADOBE, GOOGLE = "http://ns.adobe.com/", "http://ns.google.com/photos/1.0/"
# No prefix is its namespace's usual one.
NAMESPACES = {
    "r": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "t": ADOBE + "tiff/1.0/",
    "e": ADOBE + "exif/1.0/",
    "mm": ADOBE + "xap/1.0/mm/",
    "basic": ADOBE + "xap/1.0/",
    "ps": ADOBE + "photoshop/1.0/",
    "raw": ADOBE + "camera-raw-settings/1.0/",
    "gain": ADOBE + "hdr-gain-map/1.0/",
    "note": ADOBE + "xmp/note/",
    "area": ADOBE + "xmp/sType/Area#",
    "size": ADOBE + "xap/1.0/sType/Dimensions#",
    "core": "http://purl.org/dc/elements/1.1/",
    "terms": "http://purl.org/dc/terms/",
    "pano": GOOGLE + "panorama/",
    "phone": GOOGLE + "camera/",
    "box": GOOGLE + "container/",
    "depth": GOOGLE + "depthmap/",
    "image": GOOGLE + "image/",
    "mwg": "http://www.metadataworkinggroup.com/schemas/regions/",
    "ms": "http://ns.microsoft.com/photo/1.2/",
    "msr": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "iptc": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "acd": "http://ns.acdsee.com/regions/",
    "acda": "http://ns.acdsee.com/sType/Area#",
    "sky": "http://www.communicatingastronomy.org/avm/1.0/",
    "dji": "http://www.dji.com/drone-dji/1.0/",
    "cam": "http://pix4d.com/camera/1.0",
    "dt": "http://darktable.sf.net/",
    "tiff": "http://example.org/not-tiff/",
}


def packet(elements="", attributes=""):
    bindings = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        f'<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF {bindings}>\n'
        f"<r:Description r:about='' {attributes}>{elements}</r:Description></r:RDF></x:xmpmeta>"
        '  <?xpacket end="w"?>'
    ).encode()


def listed(name, *items, kind=""):
    rows = "".join(f"<r:li {kind}>{item}</r:li>" for item in items)
    return f"<{name}><r:Seq>{rows}</r:Seq></{name}>"


def fields(**values):
    """As elements, with the first '_' of a name for its colon."""
    names = {name.replace("_", ":", 1): value for name, value in values.items()}
    return "".join(f"<{name}>{value}</{name}>" for name, value in names.items())


def exif_of(first=None, camera=None, order="<"):
    exif = Image.Exif()
    exif.endian = order
    exif.update((first or {}) | ({EXIF: camera} if camera else {}))
    return exif


@dataclass
class Result:
    file: bytes
    image: Image.Image
    said: str

    @property
    def camera(self):
        return self.image.getexif().get_ifd(EXIF)

    def texts(self, name):
        """Of every attribute and element of this name, or of its items."""
        prefix, local = name.split(":")
        name = f"{{{NAMESPACES[prefix]}}}{local}"
        root = ElementTree.fromstring(self.image.info["xmp"])
        attributes = [node.get(name) for node in root.iter() if name in node.attrib]
        return attributes + [text for node in root.iter(name) for text in node.itertext()]

    def numbers(self, *names):
        return [float(text) for name in names for text in self.texts(name)]


@pytest.fixture
def after(server, source, out):
    def run(*steps, flags=(), name="a.jpg", to="jpg", pixels=None, edit=bytes, **metadata):
        path = save(source / name, noise(80, 100, 3) if pixels is None else pixels, **metadata)
        path.write_bytes(edit(path.read_bytes()))
        chain = [word for step in steps for word in ("-f", step)]
        said = server.filter(path, "-o", out, *chain, "--format", to, "--quiet", *flags).stderr
        file = (out / f"a.{to}").read_bytes()
        image = Image.open(io.BytesIO(file))
        image.load()
        return Result(file, image, said)

    return run


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("to", ["jpg", "png", "tif", "webp"])
def test_the_sensor_keeps_its_size_through_a_resize(after, order, to):
    camera = {40962: 100, 40963: 80, 41486: IFDRational(2540, 36), 41487: 70, 41989: 50}
    result = after("resize:factor=0.25", to=to, exif=exif_of(camera=camera, order=order))
    assert result.camera[40962] / result.camera[41486] * 25.4 == pytest.approx(36)
    assert result.camera[40963] / result.camera[41487] == pytest.approx(80 / 70)
    assert (result.camera[41989], result.said) == (50, "")


def test_a_size_that_an_earlier_resize_left_behind_is_allowed_for(after):
    result = after(HALVE, exif=exif_of(camera={40962: 1000, 40963: 800, 41486: IFDRational(500)}))
    assert (result.camera[40962], result.camera[41486]) == (50, 25)


def test_a_crop_narrows_the_view_and_keeps_the_pixels_size(after):
    camera = {41486: IFDRational(70), 41989: 50, 37386: IFDRational(33)}
    xmp = packet(attributes='e:FocalLengthIn35mmFilm="50" e:FocalPlaneXResolution="70/1"')
    result = after("crop:width=50,height=40", exif=exif_of(camera=camera), xmp=xmp)
    assert result.camera == {41486: 70, 41989: 100, 37386: 33}
    assert result.texts("e:FocalLengthIn35mmFilm") == ["100"]
    assert result.texts("e:FocalPlaneXResolution") == ["70/1"]


def test_exif_no_longer_describes_the_originals_coding(after):
    exif = exif_of({259: 6, 530: (2, 1), 531: 2, 315: "Ansel"}, {37121: b"\1\2\3\0", 37122: 4.0})
    jpeg, png = after("sharpen", exif=exif), after("identity", to="png", exif=exif)
    assert (set(jpeg.image.getexif()), jpeg.image.getexif()[531]) == ({315, 531, EXIF}, 1)
    assert (set(jpeg.camera), png.camera) == ({37121}, {})
    assert set(png.image.getexif()) == {315, EXIF}
    assert jpeg.said + png.said == ""


def test_a_mosaics_pattern_goes_when_its_pixels_move(after):
    exif = exif_of(camera={41730: b"\2\0\2\0\0\1\1\2"})
    mosaic = after("crop:x=1,y=0,width=8,height=8", pixels=noise(16, 16), exif=exif)
    assert not mosaic.camera
    assert "colour filter pattern was dropped" in mosaic.said
    assert 41730 in after(CROP, exif=exif).camera


def test_a_big_endian_comment_is_legible_in_a_tiff(after):
    exif = exif_of(camera={37510: b"UNICODE\0" + "hé".encode("utf-16-be")}, order=">")
    result = after("identity", to="tif", exif=exif)
    assert result.file.startswith(b"II")
    assert result.camera[37510][8:].decode("utf-16-le") == "hé"


def small_jpeg():
    file = io.BytesIO()
    Image.fromarray(noise(8, 8, 3, seed=7)).save(file, "JPEG")
    return file.getvalue()


def test_a_maker_note_that_shows_the_original_is_dropped(after):
    preview = small_jpeg()
    exif = exif_of({315: "Ansel", 282: 300.0}, {MAKER_NOTE: b"OLYMP\0" + preview, 42036: "50mm"})
    result = after("gaussian:sigma=9", exif=exif)
    assert preview[-60:] not in result.file
    assert (result.camera, result.image.getexif()[282]) == ({42036: "50mm"}, 300)
    assert "maker note was dropped: it holds a preview" in result.said
    assert MAKER_NOTE in after("identity", exif=exif).camera


def test_a_maker_note_that_points_past_the_picture_is_dropped(after):
    def append_preview(file):
        offset = len(file) - file.index(b"II*\0")
        return file.replace(b"HERE", struct.pack("<I", offset)) + small_jpeg()

    exif = exif_of(camera={MAKER_NOTE: b"SONY DSC HERE", 42036: "50mm"})
    result = after("identity", exif=exif, edit=append_preview)
    assert result.camera == {42036: "50mm"}
    assert "maker note was dropped: it points at a preview" in result.said


def test_any_other_maker_note_keeps_its_place(after):
    note = b"Canon's own offsets"
    exif = exif_of(camera={MAKER_NOTE: note, 41486: IFDRational(70)})
    result = after(HALVE, exif=exif)
    assert (result.image.info["exif"].index(note), result.said) == (exif.tobytes().index(note), "")
    assert "focus points" in after(CROP, exif=exif).said


def test_an_exif_too_large_for_jpeg_loses_only_its_maker_note(after):
    exif = exif_of({315: "Ansel"}, {MAKER_NOTE: bytes(70_000)})
    result = after("identity", name="a.png", exif=exif)
    assert dict(result.image.getexif()) == {315: "Ansel"}
    assert "maker note was dropped: it is too large" in result.said


ADOBE_RGB = {40961: 0xFFFF, INTEROPERABILITY: {1: "R03"}}


@pytest.mark.parametrize(
    ("to", "flags"), [("jpg", ["--strip"]), ("png", []), ("tif", ["--strip=exif"]), ("webp", [])]
)
def test_adobe_rgb_that_only_the_exif_states_gets_a_profile(after, to, flags):
    result = after("identity", to=to, flags=flags, exif=exif_of(camera=ADOBE_RGB))
    profile = io.BytesIO(result.image.info["icc_profile"])
    colour = Image.new("RGB", (1, 1), (100, 150, 50))
    shown = ImageCms.profileToProfile(colour, profile, ImageCms.createProfile("sRGB"))
    # By the two spaces' published matrices: red is 1.39836 R - 0.39836 G in linear light.
    assert shown.getpixel((0, 0)) == pytest.approx((66, 151, 34), abs=1)
    assert result.said == ""


def test_other_ways_to_lose_the_exifs_colours(after):
    exif = exif_of(camera=ADOBE_RGB)
    assert "icc_profile" not in after("sharpen", exif=exif).image.info
    assert "icc_profile" not in after("sharpen", flags=["--strip=exif,icc"], exif=exif).image.info
    grey = after("grey", exif=exif)
    assert INTEROPERABILITY not in grey.camera
    assert "colour profile was dropped" in grey.said
    wide = exif_of({319: tuple(map(IFDRational, (0.708, 0.292, 0.17, 0.797, 0.131, 0.046)))})
    assert "colour space was dropped" in after("sharpen", flags=["--strip"], exif=wide).said


def test_xmp_is_matched_by_namespace_in_either_form(after):
    elements = fields(e_PixelXDimension=100, e_FocalPlaneXResolution="700/10", tiff_ImageWidth=100)
    elements += listed("e:SubjectArea", 30, 42, 10, 8)
    elements += listed("mm:Pantry", '<r:Description t:ImageLength="80"/>')
    elements += f'<ImageLength xmlns="{NAMESPACES["t"]}">80</ImageLength>'
    result = after(CROP, HALVE, xmp=packet(elements, "t:ImageWidth = '100'"))
    assert result.numbers("t:ImageWidth", "e:PixelXDimension") == [20, 20]
    assert result.numbers("e:SubjectArea") == [10, 6, 5, 4]
    above, below = result.texts("e:FocalPlaneXResolution")[0].split("/")
    assert int(above) / int(below) == 35
    assert result.numbers("t:ImageLength") == [80, 10], "the first is another file's"
    assert (result.numbers("tiff:ImageWidth"), result.said) == ([100], "")


def test_xmp_that_is_still_true_keeps_its_bytes(after):
    xmp = packet("<!-- mine --><core:title >&#65;</core:title>", "core:format='image/jpeg'")
    assert after(CROP, "grey", xmp=xmp).image.info["xmp"] == xmp


def test_xmp_follows_the_format(after):
    xmp = packet(
        fields(core_format="image/jpeg", t_Compression=6, mm_InstanceID=1, mm_DocumentID=2)
    )
    result = after("identity", to="webp", xmp=xmp)
    assert result.texts("core:format") == ["image/webp"]
    assert result.numbers("t:Compression", "mm:InstanceID", "mm:DocumentID") == [2]


def test_xmp_no_longer_names_a_profile_that_is_gone(after):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    metadata = {"xmp": packet(fields(ps_ICCProfile="sRGB")), "icc_profile": profile}
    assert after("sharpen", to="png", **metadata).texts("ps:ICCProfile") == ["sRGB"]
    assert after("sharpen", flags=["--strip=icc"], **metadata).texts("ps:ICCProfile") == []


@pytest.mark.parametrize(
    "xmp",
    [
        packet(fields(t_ImageWidth=100))[:-50],
        packet(fields(t_ImageWidth=100)).decode().encode("utf-16"),
        packet(fields(t_ImageWidth="<a>" * 5000 + "</a>" * 5000)),
    ],
    ids=["cut", "UTF-16", "deep"],
)
def test_xmp_that_cannot_be_edited_travels_only_while_it_is_true(after, xmp):
    # Without the namespaces of parts that no result has.
    for uri in NAMESPACES.values():
        if "tiff" not in uri:
            xmp = xmp.replace(uri.encode(), b"urn:a").replace(uri.encode("utf-16-le"), b"a\0")
    assert after("sharpen", xmp=xmp).image.info["xmp"] == xmp
    result = after(HALVE, xmp=xmp)
    assert "xmp" not in result.image.info
    assert "the XMP was dropped" in result.said


def test_xmp_announces_no_part_that_is_gone(after):
    attributes = 'phone:MotionPhoto="1" phone:MicroVideoOffset="9" phone:BurstID="7" '
    attributes += 'gain:Version="1.0" note:HasExtendedXMP="AB"'
    elements = listed("box:Directory", "video") + listed("basic:Thumbnails", "old")
    result = after("identity", xmp=packet(elements, attributes))
    for word in (b"Motion", b"Video", b"gain", b"Extended", b"container", b"Thumbnails"):
        assert word not in result.image.info["xmp"]
    assert result.texts("phone:BurstID") == ["7"]


@pytest.mark.parametrize(
    ("name", "survives", "dies", "loss"),
    [
        ("depth:Data", None, "identity", "depth map"),
        ("image:Data", None, "identity", "second picture"),
        ("terms:provenance", None, "identity", "Content Credentials"),
        ("dji:CalibratedFocalLength", "sharpen", HALVE, "calibration of the lens"),
        ("cam:PrincipalPoint", "sharpen", CROP, "calibration of the lens"),
        ("cam:BlackCurrent", HALVE, "identity:offset=9", "calibration of levels"),
        ("cam:BandName", CROP, "grey", "description of the bands"),
        ("raw:CropLeft", HALVE, CROP, "Camera Raw crop"),
        ("raw:Exposure2012", CROP, "identity:scale=2", "Camera Raw settings"),
        ("dt:masks_history", HALVE, CROP, "editing steps"),
        ("pano:ProjectionType", HALVE, CROP, "panorama"),
    ],
)
def test_what_cannot_follow_is_dropped_by_name(after, name, survives, dies, loss):
    xmp = packet(attributes=f'{name}="1" dji:RelativeAltitude="50"')
    if survives:
        kept = after(survives, xmp=xmp)
        assert (kept.image.info["xmp"], kept.said) == (xmp, "")
    result = after(dies, xmp=xmp)
    assert result.numbers(name, "dji:RelativeAltitude") == [50]
    assert loss in result.said


def test_camera_raw_settings_that_were_applied_are_history(after):
    xmp = packet(attributes='raw:CropLeft="0.1" raw:AlreadyApplied="True"')
    assert after(CROP, "grey", xmp=xmp).image.info["xmp"] == xmp


def test_a_panorama_keeps_its_place_on_the_sphere(after):
    sizes = {"CroppedAreaImageWidth": 100, "CroppedAreaImageHeight": 80, "FullPanoWidth": 400}
    sizes |= {"FullPanoHeight": 200, "CroppedAreaLeft": 50, "CroppedAreaTop": 60}
    xmp = packet(attributes=" ".join(f'pano:{name}Pixels="{n}"' for name, n in sizes.items()))
    result = after(CROP, HALVE, xmp=xmp)
    assert result.numbers(*(f"pano:{name}Pixels" for name in sizes)) == [20, 10, 200, 100, 30, 45]
    assert result.said == ""


def test_a_star_keeps_its_place_on_the_sky(after):
    names = [f"sky:Spatial.{name}" for name in ("ReferenceDimension", "ReferencePixel", "Scale")]
    values = [(100, 80), (30.5, 40.5), (-1e-5, 1e-5)]
    xmp = packet("".join(listed(name, *pair) for name, pair in zip(names, values, strict=True)))
    # The crop leaves out 10 columns on the left, and 30 rows below.
    assert after(CROP, HALVE, xmp=xmp).numbers(*names) == [20, 10, 10.5, 5.5, -2e-5, 2e-5]


RESOURCE = 'r:parseType="Resource"'


def faces(*centres):
    regions = [
        fields(mwg_Name=x) + f'<mwg:Area area:x="{x}" area:y="{y}" area:w="0.1" area:h="0.125"/>'
        for x, y in centres
    ]
    size = '<mwg:AppliedToDimensions size:w="100" size:h="80"/>'
    regions = listed("mwg:RegionList", *regions, kind=RESOURCE)
    return f"<mwg:Regions {RESOURCE}>{size}{regions}</mwg:Regions>"


AREA = ("area:x", "area:y", "area:w", "area:h", "size:w", "size:h")


def test_faces_follow_a_crop_or_are_dropped_one_by_one(after):
    result = after(CROP, HALVE, xmp=packet(faces((0.2, 0.5), (0.9, 0.5))))
    assert result.numbers(*AREA) == pytest.approx([0.25, 0.5, 0.25, 0.5, 20, 10])
    assert result.texts("mwg:Name") == ["0.2"]
    assert "some of the XMP's faces" in result.said


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_face_is_turned_upright_with_its_picture(after, orientation):
    pixels = np.zeros((80, 100), "u1")
    pixels[15:25, 25:35] = 255
    result = after(
        "identity",
        flags=["--strip=exif"],
        to="png",
        pixels=pixels,
        exif=exif_of({274: orientation}),
        xmp=packet(faces((0.3, 0.25))),
    )
    x, y, width, height, across, down = result.numbers(*AREA)
    assert (across, down) == result.image.size
    box = [(x - width / 2) * across, (y - height / 2) * down]
    box += [(x + width / 2) * across, (y + height / 2) * down]
    assert box == pytest.approx(result.image.point(lambda v: v > 128).getbbox())


def test_the_regions_of_other_programs_follow_a_crop(after):
    boundary = fields(iptc_rbUnit="pixel", iptc_rbX=20, iptc_rbY=34, iptc_rbW=10, iptc_rbH=30)
    elements = listed("iptc:ImageRegion", fields(iptc_RegionBoundary=boundary))
    elements += listed("ms:RegionInfo", fields(msr_Rectangle="0.2, 0.5, 0.1, 0.05"))
    elements += listed("acd:Regions", '<acd:DLYArea acda:x="0.2" acda:y="0.5"/>')
    result = after(CROP, HALVE, xmp=packet(elements))
    assert result.numbers("iptc:rbX", "iptc:rbY", "iptc:rbW", "iptc:rbH") == [5, 2, 5, 8]
    assert result.texts("msr:Rectangle") == ["0.250000, 0.500000, 0.250000, 0.200000"]
    assert (result.numbers("acda:x", "acda:y"), result.said) == ([0.25, 0.5], "")
    sideways = after("crop:width=40,height=40", xmp=packet(elements), exif=exif_of({274: 6}))
    assert sideways.numbers("iptc:rbX", "acda:x") + sideways.texts("msr:Rectangle") == []
    assert "regions were dropped" in sideways.said


def raw_profile(name, block):
    return f"Raw profile type {name}", f"\n{name}\n{len(block):8}\n{block.hex()}\n"


def with_chunks(*texts, **chunks):
    info = PngImagePlugin.PngInfo()
    for key, text in texts:
        info.add_text(key, text, zip=True)
    for name, data in chunks.items():
        info.add(b"abCd", name.encode() + data)

    def edit(file):
        """Pillow writes only the chunks that it knows, and private ones."""
        for name, data in chunks.items():
            at = file.index(b"abCd" + name.encode())
            tidy = io.BytesIO()
            PngImagePlugin.putchunk(tidy, name.encode(), data)
            file = file[: at - 4] + tidy.getvalue() + file[at + 12 + len(data) :]
        return file

    return {"name": "a.png", "pnginfo": info, "edit": edit}


def test_profiles_in_a_pngs_text_are_brought_up_to_date(after):
    exif = exif_of({274: 6}, {40962: 100}).tobytes()
    png = with_chunks(
        raw_profile("exif", exif),
        raw_profile("xmp", packet(fields(t_ImageWidth=100))),
        raw_profile("8bim", b"8BIM" + small_jpeg()),
        ("exif:PixelXDimension", "100"),
        ("Title", "noise"),
    )
    result = after(HALVE, to="png", **png)
    assert (result.image.getexif()[274], result.camera) == (6, {40962: 50})
    assert result.numbers("t:ImageWidth") == [50]
    assert set(result.image.text) == {"Title", "XML:com.adobe.xmp"}
    assert "Photoshop resources were dropped" in result.said
    assert "xmp" not in after("identity", to="png", flags=["--strip=xmp"], **png).image.info


def test_a_pngs_measures_follow_or_are_dropped_by_name(after):
    calibration = b"kelvin\0" + struct.pack(">iiBB", 0, 255, 0, 2) + b"K\x000\x00300"
    png = with_chunks(oFFs=struct.pack(">iiB", -5, 7, 0), sCAL=b"\x010.25\x003", pCAL=calibration)
    cropped = after(CROP, "box", to="png", **png)
    assert b"oFFs" + struct.pack(">iiB", 5, 37, 0) in cropped.file
    assert (calibration in cropped.file, cropped.said) == (True, "")
    changed = after(HALVE, "identity:offset=9", to="png", **png)
    assert b"sCAL\x010.5\x006" in changed.file
    assert b"oFFs" not in changed.file
    assert b"pCAL" not in changed.file
    for loss in ("position on the page", "calibration of values"):
        assert loss in changed.said
    assert "physical scale was dropped" in after("identity", **png).said


def test_warnings_name_no_marker_or_chunk(after):
    def with_segments(file):
        return file[:2] + b"\xff\xe7\0\6mine\xff\xeb\0\6JP\0\1" + file[2:]

    png = with_chunks(prVt=b"mine", caBX=b"signed")
    for said in (after("box", edit=with_segments).said, after("box", to="png", **png).said):
        assert "a program's own data" in said
        assert "Content Credentials were dropped" in said
        assert not any(word in said for word in ("APP", "prVt", "caBX"))
