"""Accented letters, drawn in the DejaVu fonts that matplotlib ships, and described by their Unicode names."""

import unicodedata
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from zsl.data.dataset import ImageData
from zsl.errors import check_number

LETTERS = "aceghinorsuwyz"
# Grave, acute, circumflex, tilde, macron, breve, dot above, diaeresis, caron, dot below, cedilla, ogonek.
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030c\u0323\u0327\u0328"
FONTS = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSerif-Bold", "DejaVuSansMono"
SIZE = 96


def load_glyphs(images_per_class: int = 20, seed: int = 0) -> ImageData:
    """Each letter and accent that Unicode joins: é is described as "latin small letter e with acute"."""
    check_number("images_per_class", images_per_class, least=1)
    composed = (unicodedata.normalize("NFC", letter + accent) for letter in LETTERS for accent in ACCENTS)
    classes = [character for character in composed if len(character) == 1]
    folder, random = Path(matplotlib.get_data_path(), "fonts", "ttf"), np.random.default_rng(seed)
    fonts = [ImageFont.truetype(folder / f"{name}.ttf", 0.8 * SIZE) for name in FONTS]
    images = []
    for character in classes:
        drawn = [_draw(character, font) for font in fonts]
        images += [_jittered(drawn[at % len(fonts)], random) for at in random.permutation(images_per_class)]
    return ImageData(
        name="glyphs",
        classes=classes,
        labels=np.repeat(classes, images_per_class),
        descriptions={character: unicodedata.name(character).lower() for character in classes},
        images=images,
        about={"edition": f"{len(classes)} accented letters, {len(images):,} images"},
    )


def _draw(character: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    image = Image.new("L", (SIZE, SIZE))
    ImageDraw.Draw(image).text((SIZE / 2, 0.76 * SIZE), character, fill=255, font=font, anchor="ms")
    return image


def _jittered(image: Image.Image, random: np.random.Generator) -> Image.Image:
    shift = random.uniform(-0.02, 0.02, 2) * SIZE
    return image.rotate(random.uniform(-4, 4), Image.Resampling.BILINEAR, translate=(shift[0], shift[1]))
