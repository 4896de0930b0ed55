import io

import numpy as np
import pytest
import torch
from PIL import Image

from torch_onto.io.images import Framing

WHOLE = Framing((24, 32), (24, 32))
PIXELS = np.kron(np.random.default_rng(0).integers(256, size=(3, 4, 3)), np.ones((8, 8, 1))).astype(
    np.uint8
)
GREY = PIXELS[..., 0]


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def assert_shows(source, expected, tolerance=0):
    found = WHOLE.pixels(source).transpose(1, 2, 0).astype(int)
    assert np.abs(found - np.atleast_3d(expected)).max() <= tolerance


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, PIXELS[:, ::-1]),
        (3, np.rot90(PIXELS, 2)),
        (6, np.rot90(PIXELS)),
        (8, np.rot90(PIXELS, 3)),
    ],
)
def test_an_image_is_turned_upright(orientation, stored, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(stored), format, exif=exif, lossless=True)
    assert_shows(content, PIXELS)
    assert_shows(Image.open(io.BytesIO(content)), PIXELS)


def test_every_mode_shows_what_a_viewer_would():
    image = Image.fromarray(PIXELS)
    assert_shows(saved(image.quantize(12)), PIXELS)
    assert_shows(saved(image.convert("CMYK"), "JPEG", quality=100), PIXELS, 2)
    assert_shows(saved(Image.fromarray(GREY)), GREY)
    assert_shows(saved(Image.fromarray(GREY.astype(np.uint16) * 257)), GREY)
    assert_shows(saved(Image.fromarray(GREY / np.float32(255)), "TIFF"), GREY)
    is_clear = GREY > 128
    clear = Image.fromarray(np.dstack([PIXELS, np.uint8(255) * ~is_clear]))
    for content in (saved(clear), saved(clear.quantize(12))):
        assert_shows(content, np.where(is_clear[..., None], 255, PIXELS), 8)


def test_arrays():
    for array in (PIXELS, PIXELS / 255, PIXELS.astype(int), torch.tensor(PIXELS).permute(2, 0, 1)):
        assert_shows(array, PIXELS)
    for array in (PIXELS / 128 - 1, PIXELS[..., :2], PIXELS * np.nan):
        with pytest.raises(ValueError, match="must be grey, RGB or RGBA"):
            WHOLE.pixels(array)


def test_the_draft_of_a_large_turned_jpeg_is_framed_like_the_whole():
    large, exif = (
        Image.fromarray(PIXELS).resize((1603, 1201), Image.Resampling.BICUBIC),
        Image.Exif(),
    )
    exif[0x0112] = 6
    content = saved(large.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)
    expected = np.asarray(large.resize((85, 64)))[4:60, 14:70].transpose(2, 0, 1)
    assert np.abs(Framing(64, (56, 56)).pixels(content).astype(int) - expected).mean() < 2


def test_a_panorama_is_never_resized_whole():
    assert Framing(256, (224, 224)).pixels(np.full((1, 2_000_000), 7, np.uint8)).max() == 7
