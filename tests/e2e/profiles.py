"""ICC profiles, written out field by field, and sRGB's curve."""

import struct

import numpy as np

D50 = (0.9642, 1, 0.8249)
# Red, green and blue in XYZ, adapted to D50.
P3 = [(0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)]
ADOBE = [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)]


def to_linear(x):
    return np.where(x <= 0.04045, x / 12.92, ((np.abs(x) + 0.055) / 1.055) ** 2.4)


def from_linear(x):
    return np.where(x <= 0.0031308, x * 12.92, 1.055 * np.abs(x) ** (1 / 2.4) - 0.055)


def _fixed(*numbers):
    return b"".join(struct.pack(">i", round(65536 * number)) for number in numbers)


def _words(values):
    return np.rint(65535 * np.clip(values, 0, 1)).astype(">u2").tobytes()


def _xyz(numbers):
    return b"XYZ \0\0\0\0" + _fixed(*numbers)


def _profile(kind, space, connection, tags):
    tags = {b"wtpt": _xyz(D50), **tags}
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, value in tags.items():
        table += name + struct.pack(">II", start + len(data), len(value))
        data += value + bytes(-len(value) % 4)
    header = struct.pack(">I4xI", start + len(data), 0x02100000) + kind + space + connection
    header = (header + bytes(12) + b"acsp").ljust(68, b"\0") + _fixed(*D50)
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def gamma(power):
    return b"curv\0\0\0\0" + struct.pack(">IH", 1, round(256 * power))


SRGB_FORMULA = b"para\0\0\0\0\0\3\0\0" + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
SRGB_TABLE = b"curv\0\0\0\0" + struct.pack(">I", 1024) + _words(to_linear(np.linspace(0, 1, 1024)))


def rgb(primaries, *curves):
    tags = {
        name + b"XYZ": _xyz(xyz) for name, xyz in zip((b"r", b"g", b"b"), primaries, strict=True)
    }
    tags |= {name + b"TRC": curves[i % len(curves)] for i, name in enumerate((b"r", b"g", b"b"))}
    return _profile(b"mntr", b"RGB ", b"XYZ ", tags)


def grey(curve):
    return _profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": curve})


def _table(inputs, function):
    nodes = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * inputs, indexing="ij"))
    values = np.stack(function(*nodes), -1)
    outputs = values.shape[-1]
    header = b"mft2\0\0\0\0" + bytes([inputs, outputs, 9, 0]) + _fixed(*np.eye(3).flat)
    return (
        header
        + struct.pack(">HH", 2, 2)
        + _words([0, 1] * inputs)
        + _words(values)
        + _words([0, 1] * outputs)
    )


def cmyk():
    """Of a press with dull inks, in tables to and from Lab."""

    def lab(c, m, y, k):
        light = (1 - 0.35 * c) * (1 - 0.45 * m) * (1 - 0.1 * y) * (1 - 0.9 * k)
        return light, 0.5 + (0.2 * m - 0.1 * c) * (1 - k), 0.5 + (0.22 * y - 0.14 * c) * (1 - k)

    def inks(light, a, b):
        return 1.3 - light - a / 2, 0.4 - light + a, 0.4 - light + b, (1 - light) ** 3

    return _profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": _table(4, lab), b"B2A0": _table(3, inks)})


DISPLAY_P3 = rgb(P3, SRGB_FORMULA)
