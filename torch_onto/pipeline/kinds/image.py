"""Images, as the pixels that a pretrained encoder takes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from ...io.images import Framing
from ..samples import Samples

_THUMBNAIL = Framing((8, 8), (8, 8), "box")
_MOST_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class ImageInputs:
    """Images. Each is turned upright, put in RGB over white, resized and cropped when it is used.

    Args:
        framing: The encoder's own resizing and cropping.
    """

    framing: Framing
    holds: ClassVar = "images"

    def encode(self, samples: Samples) -> Samples:
        inputs = _Pixels(samples.values, self.framing)
        return replace(samples, kind=self, inputs=inputs, owners=np.arange(len(samples)))

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        return scorer, torch.zeros(2, 3, *self.framing.crop, dtype=torch.uint8), 1

    def metadata(self) -> dict[str, Any]:
        steps = (
            "Apply the EXIF orientation, and convert to RGB over white. Resize with the filter "
            "'resample': the shorter side to 'resize', or to that height and width if it is a "
            "pair. Crop the centre to the height and width 'crop'. Give uint8 [batch, 3, height, "
            "width]: the model normalizes the pixels itself."
        )
        return {"pixels": steps, **asdict(self.framing)}


def thumbnails(files: Sequence[Path]) -> np.ndarray:
    """``[files, 192]``, by which copies and edits show. Damaged files are named all at once."""
    found, faults = np.zeros((len(files), 3, *_THUMBNAIL.crop), np.uint8), {}

    def read(row: int) -> None:
        try:
            found[row] = _THUMBNAIL.pixels(files[row])
        except ValueError as error:
            faults[row] = str(error)

    blocks = np.array_split(np.arange(len(files)), len(files) // 256 + 1)
    for rows in tqdm(blocks, "checking images", leave=False, delay=5, disable=None):
        _in_threads(read, rows)
    if faults:
        shown = [faults[row] for row in sorted(faults)[:_MOST_FAULTS_SHOWN]]
        count = [f"{len(faults):,} images are damaged:"] * (len(faults) > 1)
        raise ValueError("\n  ".join([*count, *shown]))
    return found.reshape(len(files), -1)


@dataclass(frozen=True)
class _Pixels:
    """A data set that decodes only the batch that is asked for."""

    images: Sequence[Any]
    framing: Framing

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Tensor:
        return torch.from_numpy(self.framing.pixels(self.images[index]))

    def __getitems__(self, indices: Sequence[int]) -> list[Tensor]:
        return _in_threads(self.__getitem__, indices)


def _in_threads(work: Callable[[int], Any], rows: Any) -> list[Any]:
    """Pillow releases the interpreter's lock while it decodes and resizes."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, rows))
