"""Images of any mode and size, from files or from memory, as upright RGB pixels of one size."""

import io
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .._arrays import to_numpy

# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_DRAFT_MARGIN = 2
"""A JPEG is decoded at this many times the size that is needed, so that resizing still smooths."""


@dataclass(frozen=True)
class Framing:
    """How an image is resized, and then cropped around its centre.

    Args:
        resize: The length of the shorter side, or ``(height, width)`` whatever the proportions.
        crop: The ``(height, width)`` that is kept.
        resample: The name of Pillow's filter.
        rounds_margin: Whether half of an odd margin rounds to even, as in timm, rather than down.
    """

    resize: int | tuple[int, int]
    crop: tuple[int, int]
    resample: str = "bicubic"
    rounds_margin: bool = False

    def pixels(self, source: Any) -> np.ndarray:
        """``[3, height, width]`` in uint8, from a path, a file's bytes, a PIL image or an array."""
        if not isinstance(source, os.PathLike | bytes):
            image = source if isinstance(source, Image.Image) else _from_array(source)
            return self._framed(image, image.size)
        name = "An image's bytes" if isinstance(source, bytes) else source
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        try:
            with Image.open(file, formats=_FORMATS) as image:
                whole, least = image.size, _DRAFT_MARGIN * int(np.max(self.resize))
                image.draft(None, (least, least))
                return self._framed(image, whole)
        except (FileNotFoundError, PermissionError):
            raise
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            reason = "it is no image" if isinstance(error, Image.UnidentifiedImageError) else error
            raise ValueError(f"{name} cannot be read ({reason}). Replace or remove it.") from None

    def _framed(self, image: Image.Image, whole: tuple[int, int]) -> np.ndarray:
        """``whole`` is the size of which ``image`` may be a reduced draft."""
        stored, image = image.size, _in_rgb(ImageOps.exif_transpose(image))
        sides = whole if image.size == stored else whole[::-1]
        if isinstance(self.resize, int):
            resized = np.array([int(self.resize * side / min(sides)) for side in sides])
        else:
            resized = np.array(self.resize[::-1])
        size = self.crop[::-1]
        start = (np.round if self.rounds_margin else np.floor)((resized - size) / 2)
        # Only what the crop keeps is resized, so that a panorama takes no more memory.
        box = (np.stack([start, start + size]) * image.size / resized).ravel().tolist()
        image = image.resize(size, Image.Resampling[self.resample.upper()], box)
        return np.asarray(image).transpose(2, 0, 1).copy()


def _in_rgb(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips 16 bits to white, and shows what transparency hides."""
    if image.mode[0] in "IF":
        values = np.nan_to_num(np.asarray(image))
        is_deep = image.mode.startswith("I;16") or values.max() > 255
        scale = 1 / 257 if is_deep else 255 if image.mode == "F" and values.max() <= 1 else 1
        image = Image.fromarray((values * float(scale)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(source: Any) -> Image.Image:
    values = to_numpy(source)
    if values.ndim == 3 and values.shape[0] in (1, 3, 4) and values.shape[2] > 4:
        values = values.transpose(1, 2, 0)
    is_image = values.size and (values.ndim == 2 or values.shape[2:] in ((1,), (3,), (4,)))
    top = {"f": 1, "b": 1}.get(values.dtype.kind, 2**16 - 1 if values.dtype == np.uint16 else 255)
    if not (is_image and values.dtype.kind in "biuf" and 0 <= values.min() <= values.max() <= top):
        raise ValueError(
            "An image must be grey, RGB or RGBA, with integers from 0 to 255 or floats from 0 to "
            f"1, but one has shape {values.shape} of {values.dtype}. Do not normalize it."
        )
    if values.dtype != np.uint8:
        values = (values * (255 / top)).round().astype(np.uint8)
    return Image.fromarray(values[..., 0] if values.shape[2:] == (1,) else values)
