"""Small synthetic soundscapes in the layout of DCASE 2019 Task 5, to try things without data."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import yaml

from ..io import StrPath
from ..taxonomy.formats.dcase import dcase_tags, read_dcase_groups
from .dcase import ANNOTATIONS, TAXONOMY

_RATE = 32_000
_COARSE = {1: "tone", 2: "sweep", 3: "noise"}
_FINE = {
    1: {1: "steady-tone", 2: "beeping-tone", "X": "unknown-tone"},
    2: {1: "rising-sweep", 2: "falling-sweep", "X": "unknown-sweep"},
    3: {1: "noise-burst", 2: "rattle"},
}


def write_soundscapes(
    root: StrPath, *, train: int = 320, validate: int = 96, seconds: float = 2.0, seed: int = 0
) -> Path:
    """Write synthetic mixtures of tones, sweeps and noises, which :class:`Dcase2019Task5` reads.

    Args:
        root: A new or empty folder, for the audio, the annotations and the taxonomy.
        train: The number of clips in the train split.
        validate: The number of clips in the validate split.
        seconds: The length of each clip.
        seed: Seeds the sounds and their labels.

    Returns:
        The folder.
    """
    root, rng = Path(root), np.random.default_rng(seed)
    if root.exists() and any(root.iterdir()):
        raise FileExistsError(f"{root} is not empty. Give a new folder for the synthetic data.")
    root.mkdir(parents=True, exist_ok=True)
    (root / TAXONOMY).write_text(
        yaml.safe_dump({"fine": _FINE, "coarse": _COARSE}, sort_keys=False)
    )
    groups = read_dcase_groups(root / TAXONOMY)
    rows = []
    for split, count in (("train", train), ("validate", validate)):
        (root / split).mkdir()
        for number in range(count):
            mix = rng.normal(0, 0.02, round(seconds * _RATE))
            marks = dict.fromkeys(dcase_tags(groups), 0)
            for coarse, fine, incomplete in groups:
                if rng.random() < 0.5:
                    tag = fine[rng.integers(len(fine))]
                    sound = _sound(tag.partition("_")[2], len(mix) // 3, rng)
                    start = rng.integers(len(mix) - len(sound))
                    mix[start : start + len(sound)] += 10 ** rng.uniform(-1.7, -0.9) * sound
                    marks[incomplete if incomplete and rng.random() < 0.1 else tag] = 1
                    marks[coarse] = 1
            name = f"{split}_{number:04}.wav"
            soundfile.write(root / split / name, mix, _RATE)
            clip = {"split": split, "sensor_id": number % 20, "audio_filename": name}
            votes = {f"{tag}_presence": mark for tag, mark in marks.items()}
            rows.append(clip | {"annotator_id": int(split == "train")} | votes)
    pd.DataFrame(rows).to_csv(root / ANNOTATIONS, index=False)
    return root


def _sound(kind: str, samples: int, rng: np.random.Generator) -> np.ndarray:
    progress = np.linspace(0, 1, samples)
    octaves = {"rising-sweep": 2 * progress, "falling-sweep": 2 - 2 * progress}.get(kind, 1)
    hertz = rng.uniform(300, 1200) * 2.0 ** np.broadcast_to(octaves, samples)
    noisy = kind in ("noise-burst", "rattle")
    sound = 2 * rng.normal(size=samples) if noisy else np.sin(2 * np.pi * hertz.cumsum() / _RATE)
    pulsed = kind in ("beeping-tone", "rattle")
    return sound * (progress * 4 % 1 < 0.5) if pulsed else sound
