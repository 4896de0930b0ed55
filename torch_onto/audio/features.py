"""Features for many files, on all cores, with a cache on disk."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pooch
import torch
from torch import Tensor
from tqdm.auto import tqdm

from ..io import StrPath, atomic_path
from .loading import load_audio
from .log_mel import LogMel, Waveform

CACHE_VERSION = 1
"""Raise it whenever the same file and settings would give other features."""

_MOST_FAULTS_SHOWN = 10


def default_cache() -> Path:
    """Return a folder under ``TORCH_ONTO_CACHE``, or else in the user's cache folder."""
    return Path(os.environ.get("TORCH_ONTO_CACHE") or pooch.os_cache("torch-onto"), "features")


def extract_features(
    files: Iterable[StrPath],
    log_mel: LogMel | None = None,
    *,
    cache: StrPath | None = None,
    progress: bool = True,
) -> list[Tensor]:
    """Compute the log-mel features of audio files, in parallel.

    Args:
        files: The paths of the audio files.
        log_mel: The settings of the features. By default, ``LogMel()``.
        cache: A folder in which to keep the features. Each entry is named by a hash of the file's
            bytes and the settings, so the folder can be shared, or deleted at any time.
        progress: Whether to show a progress bar in a terminal.

    Returns:
        One tensor ``[frames, bands]`` for each file.

    Raises:
        ValueError: If files are missing, damaged or truncated. It names the first ten.
    """
    settings = log_mel or LogMel()
    if cache is None:
        return _for_each(files, lambda path: _computed(path, settings), progress)
    return _for_each(files, lambda path: _cached(path, settings, cache)[1], progress)


def stored_features(
    files: Iterable[StrPath],
    log_mel: LogMel | Waveform | None = None,
    *,
    cache: StrPath,
    progress: bool = True,
) -> Sequence[Tensor]:
    """Compute features as :func:`extract_features` does, but leave them on disk.

    Use it when the features are larger than memory.

    Args:
        files: The paths of the audio files.
        log_mel: The settings of the features. By default, ``LogMel()``.
        cache: The folder that holds the features. It must stay while they are in use.
        progress: Whether to show a progress bar in a terminal.

    Returns:
        A sequence that reads a file's ``[frames, bands]`` each time it is indexed.
    """
    settings = log_mel or LogMel()
    return _OnDisk(_for_each(files, lambda path: _cached(path, settings, cache)[0], progress))


@dataclass(frozen=True)
class _OnDisk(Sequence[Any]):
    entries: list[Path]

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        return torch.from_numpy(np.load(self.entries[index], mmap_mode="c", allow_pickle=False))


def _for_each(files: Iterable[StrPath], job: Callable[[Path], Any], progress: bool) -> list[Any]:
    if isinstance(files, str):
        raise TypeError(f'files must be a list, such as ["{files}"], not one string.')
    paths = [Path(file) for file in files]
    _refuse([f"{path} does not exist." for path in paths if not path.is_file()], len(paths))

    def features_or_fault(path: Path) -> Any:
        try:
            return job(path)
        except ValueError as error:
            return str(error)

    # Decoding, resampling and the FFT all release the GIL. One file for each core is fastest.
    cores = torch.get_num_threads()
    workers = max(1, min(cores, len(paths)))
    pool = ThreadPoolExecutor(
        workers, initializer=torch.set_num_threads, initargs=(cores // workers,)
    )
    try:
        pending = pool.map(features_or_fault, paths)
        results = list(
            tqdm(pending, "features", len(paths), leave=False, disable=None if progress else True)
        )
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
    _refuse([result for result in results if isinstance(result, str)], len(paths))
    return results


def _computed(path: Path, log_mel: LogMel | Waveform) -> Tensor:
    return log_mel(load_audio(path, log_mel.sample_rate))


def _cached(path: Path, log_mel: LogMel | Waveform, cache: StrPath) -> tuple[Path, Tensor]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr(log_mel).encode())
    entry = Path(cache) / f"v{CACHE_VERSION}" / f"{digest.hexdigest()}.npy"
    with suppress(FileNotFoundError, ValueError, EOFError):  # A damaged entry is computed again.
        return entry, torch.from_numpy(np.load(entry, allow_pickle=False))
    features = _computed(path, log_mel)
    with atomic_path(entry) as scratch:
        np.save(scratch, features.numpy())
    return entry, features


def _refuse(faults: list[str], total: int) -> None:
    if faults:
        shown = "".join(f"\n  {fault}" for fault in faults[:_MOST_FAULTS_SHOWN])
        more = "\n  ..." if len(faults) > _MOST_FAULTS_SHOWN else ""
        raise ValueError(f"{len(faults)} of {total} audio files cannot be read:{shown}{more}")
