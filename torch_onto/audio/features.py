"""Features for many files, on all cores, with a cache on disk."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from ..io import StrPath, atomic_path
from .loading import load_audio
from .log_mel import LogMel

CACHE_VERSION = 1
"""Raise it whenever the same file and settings would give other features."""

_MOST_FAULTS_SHOWN = 10


def extract_features(
    files: Iterable[StrPath],
    log_mel: LogMel | None = None,
    *,
    cache: StrPath | None = None,
    progress: bool = True,
) -> list[Tensor]:
    """Return each file's ``[frames, bands]``, or one error that names the bad files.

    ``cache`` is a folder. Entries are named by a hash of the file's bytes and of the settings, so
    none goes stale, and the folder can be shared or deleted at any time.
    """
    if isinstance(files, str):
        raise TypeError(f'files must be a list, such as ["{files}"], not one string.')
    paths, settings = [Path(file) for file in files], log_mel or LogMel()
    _refuse([f"{path} does not exist." for path in paths if not path.is_file()], len(paths))

    def features_or_fault(path: Path) -> Tensor | str:
        try:
            return _features(path, settings, cache)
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
    return [result for result in results if isinstance(result, Tensor)]


def _features(path: Path, log_mel: LogMel, cache: StrPath | None) -> Tensor:
    if cache is None:
        return log_mel(load_audio(path, log_mel.sample_rate))
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr(log_mel).encode())
    entry = Path(cache) / f"v{CACHE_VERSION}" / f"{digest.hexdigest()}.npy"
    with suppress(FileNotFoundError, ValueError, EOFError):  # A damaged entry is computed again.
        return torch.from_numpy(np.load(entry, allow_pickle=False))
    features = _features(path, log_mel, None)
    with atomic_path(entry) as scratch:
        np.save(scratch, features.numpy())
    return features


def _refuse(faults: list[str], total: int) -> None:
    if faults:
        shown = "".join(f"\n  {fault}" for fault in faults[:_MOST_FAULTS_SHOWN])
        more = "\n  ..." if len(faults) > _MOST_FAULTS_SHOWN else ""
        raise ValueError(f"{len(faults)} of {total} audio files cannot be read:{shown}{more}")
