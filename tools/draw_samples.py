"""Draws the demo's pictures: a colour photo, a fractal, a 16-bit star field and one with alpha."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Floats = NDArray[np.float64]
WIDTH, HEIGHT = 1280, 720


def shade(values: Floats, colours: list[tuple[int, int, int]]) -> Floats:
    """Maps 0 to 1 onto a gradient through `colours`."""
    stops = np.linspace(0, 1, len(colours))
    return np.stack([np.interp(values, stops, band) for band in np.transpose(colours)], axis=-1)


def as_image(pixels: Floats) -> Image.Image:
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def sunset(random: np.random.Generator) -> Image.Image:
    """Mountain ridges under a grainy sky, for a blur to clean."""
    y, x = np.indices((HEIGHT, WIDTH)) / HEIGHT
    pixels = shade(y / 0.6, [(36, 32, 92), (168, 70, 122), (250, 140, 90), (255, 214, 140)])
    from_sun = np.hypot(x - 1.2, y - 0.42)
    pixels += 70 * np.exp(-6 * from_sun)[..., np.newaxis]
    pixels[from_sun < 0.07] = (255, 244, 214)
    for nearness in np.linspace(0, 1, 5):
        ridge = np.full(WIDTH, 0.52 + 0.36 * nearness)
        for knots in (6, 12, 24, 48, 96, 192):
            heights = random.normal(0, 0.2 / knots, knots)
            ridge += np.interp(x[0], np.linspace(0, WIDTH / HEIGHT, knots), heights)
        depth = (nearness - 0.8 * (y - ridge))[y > ridge]
        pixels[y > ridge] = shade(depth, [(204, 112, 124), (92, 52, 104), (16, 18, 46)])
    return as_image(pixels + random.normal(0, 9, pixels.shape))


def julia_set() -> Image.Image:
    y, x = np.indices((HEIGHT, WIDTH))
    z = ((x - WIDTH / 2 + 1j * (y - HEIGHT / 2)) * 3.2 / WIDTH).astype(np.complex128).ravel()
    steps = 200
    escape_time = np.full(z.size, float(steps))
    inside = np.arange(z.size)
    for step in range(steps):
        z = z * z + (-0.79 + 0.15j)
        left = np.abs(z) > 16
        escape_time[inside[left]] = step + 3 - np.log2(np.log(np.abs(z[left])))
        z, inside = z[~left], inside[~left]
    brightness = np.sqrt(escape_time / steps).reshape(HEIGHT, WIDTH)
    colours = [(2, 4, 20), (10, 40, 96), (40, 160, 190), (255, 240, 200), (240, 120, 30)]
    return as_image(shade(brightness, colours))


def star_cluster(random: np.random.Generator) -> Image.Image:
    count = 900
    columns = random.laplace(WIDTH / 2, WIDTH / 7, (count, 1))
    rows = random.laplace(HEIGHT / 2, WIDTH / 9, (count, 1))
    radii = 0.8 + random.exponential(0.6, (count, 1))
    across = np.exp(-0.5 * ((np.arange(WIDTH) - columns) / radii) ** 2)
    down = np.exp(-0.5 * ((np.arange(HEIGHT) - rows) / radii) ** 2)
    light = (24000 * radii * down).T @ across + random.normal(3000, 900, (HEIGHT, WIDTH))
    return Image.fromarray(light.clip(0, 65535).astype(np.uint16))


def sunflower() -> Image.Image:
    """Seeds on a clear ground: a blur that ignored alpha would give them dark fringes."""
    side, seeds = 2 * HEIGHT, 600
    image = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(image)
    radii = np.sqrt(np.arange(seeds) / seeds)
    golden_angle = np.pi * (3 - np.sqrt(5))
    places = side * (0.5 + 0.5j + 0.46 * radii * np.exp(1j * golden_angle * np.arange(seeds)))
    colours = shade(radii, [(110, 40, 20), (230, 80, 40), (255, 200, 40)]).astype(int)
    for place, radius, colour in zip(places, radii, colours, strict=True):
        draw.circle((place.real, place.imag), 11 + 10 * radius, fill=tuple(colour))
    return image.reduce(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(7)
    sunset(random).save(folder / "sunset.jpg", quality=95)
    julia_set().save(folder / "julia.png")
    star_cluster(random).save(folder / "stars-16bit.png")
    sunflower().save(folder / "sunflower-alpha.png")


if __name__ == "__main__":
    main()
