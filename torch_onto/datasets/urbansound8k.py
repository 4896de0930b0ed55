"""UrbanSound8K: ten classes in ten fixed folds."""

from pathlib import Path

import numpy as np

from ..io import StrPath, read_table
from ..taxonomy import Taxonomy
from .download import download_archive
from .recordings import Recordings

URL = "https://zenodo.org/records/1203745/files"
CHECKSUM = "md5:9aa69802bbf37fb986f71ec1483a196e"
_METADATA = "metadata/UrbanSound8K.csv"

# The paper does not list its four coarse classes. These are the top of the data set's own taxonomy.
_CLASSES = {
    "human": ["children_playing"],
    "nature": ["dog_bark"],
    "mechanical": [
        "air_conditioner",
        "car_horn",
        "drilling",
        "engine_idling",
        "gun_shot",
        "jackhammer",
        "siren",
    ],
    "music": ["street_music"],
}


class UrbanSound8K:
    """Single-label urban sounds, by Salamon, Jacoby and Bello, from Freesound's users.

    Args:
        root: The folder with ``audio`` and ``metadata``, or the one above it.
        download: Fetch the archive (6 GB), check it and unpack it, if the data is missing.
        url: Where the archive is served.
    """

    def __init__(self, root: StrPath, *, download: bool = False, url: str = URL) -> None:
        root = Path(root).expanduser()
        self.root = root if (root / _METADATA).is_file() else root / "UrbanSound8K"
        if download and not (self.root / _METADATA).is_file():
            download_archive(url, "UrbanSound8K.tar.gz", root, CHECKSUM)
        if not (self.root / _METADATA).is_file():
            raise FileNotFoundError(
                f"{root} has no {_METADATA}. Give the data set's folder, or ask to download it."
            )
        self.taxonomy = Taxonomy.from_dict(_CLASSES)
        table = read_table(self.root / _METADATA, key="slice_file_name")
        self._names = list(table.rows_by("slice_file_name"))
        self._classes = table.choices(
            "class", [name for names in _CLASSES.values() for name in names]
        )
        self._sources = table.text("fsID")
        self._folds = table.numbers(
            ["fold"], rule="from 1 to 10", valid=lambda folds: np.isin(folds, range(1, 11))
        )[:, 0].astype(int)
        #: The official folds whose audio is present.
        self.folds = [
            fold for fold in np.unique(self._folds).tolist() if self._folder(fold).is_dir()
        ]

    def recordings(self, *folds: int) -> Recordings:
        """Find the clips of some folds.

        Args:
            *folds: Numbers of the official folds, from 1 to 10.

        Returns:
            The files and their targets, with each clip's Freesound recording as its group.
        """
        if not folds or not set(folds) <= set(self.folds):
            raise ValueError(f"{self.root} has audio for folds {self.folds}, not {list(folds)}.")
        rows = np.flatnonzero(np.isin(self._folds, folds))
        return Recordings(
            [self._folder(self._folds[row]) / self._names[row] for row in rows],
            self.taxonomy.encode(self._classes[row] for row in rows),
            [self._sources[row] for row in rows],
        )

    def _folder(self, fold: int) -> Path:
        return self.root / "audio" / f"fold{fold}"
