"""An audio file to a mono waveform, or a clear reason why not."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile
import torch

from ..io import StrPath

# libsndfile reads a cut file without an error, and notes the cut only in its log.
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_OPEN_ENDED_OGG = "Last page lacks an end-of-stream"
# Programs that write to a pipe cannot know the size, and declare one this large.
_UNKNOWN_SIZE = 0x7FFF0000
_PIECE_SECONDS = 40


def load_audio(path: StrPath, sample_rate: int = 32_000) -> np.ndarray:
    """Read an audio file as a mono waveform, with the samples that ``librosa.load`` gives.

    Args:
        path: A WAV, FLAC, Ogg, MP3 or AIFF file.
        sample_rate: The rate to resample to, in hertz.

    Returns:
        ``[samples]``, in ``float32``.

    Raises:
        ValueError: If the file is damaged, truncated or empty.
    """
    try:
        with (
            Path(path).open("rb") as stream,
            soundfile.SoundFile(stream.fileno(), closefd=False) as file,
        ):
            # Reading 16-bit samples as floats takes libsndfile nine times as long.
            kind, unit = ("int16", 2**15) if file.subtype == "PCM_16" else ("float32", 1)
            frames = file.read(file.frames, dtype=kind, always_2d=True)
            truncated = _is_truncated(file, len(frames), path)
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".") or "the data ends early"
        raise ValueError(f"{path} is damaged or is not audio ({reason}).") from None
    if truncated:
        raise ValueError(f"{path} is truncated: it ends before its header says. Copy it again.")
    if len(frames) == 0 or (kind == "float32" and not np.isfinite(frames).all()):
        raise ValueError(f"{path} holds no samples, or some that are not finite.")
    mono = sum(frames.T[1:], frames[:, 0].astype(np.float32, copy=False))
    mono /= unit * frames.shape[1]
    if file.samplerate == sample_rate:
        return mono
    return _resampled(mono, file.samplerate, sample_rate)


def _resampled(mono: np.ndarray, before: int, after: int) -> np.ndarray:
    """Resample a long recording in pieces on all cores, since that is most of its cost."""
    resample = partial(librosa.resample, orig_sr=before, target_sr=after)
    if len(mono) <= _PIECE_SECONDS * before:
        return resample(mono)
    resampled = np.zeros(math.ceil(len(mono) * (after / before)), np.float32)

    def fill(second: int) -> None:
        # Whole seconds keep the two grids aligned, and the filter is far shorter than the overlap.
        first, last = max(second - 1, 0), second + _PIECE_SECONDS + 1
        piece = resample(mono[first * before : last * before])[(second - first) * after :]
        place = resampled[second * after :][: min(len(piece), _PIECE_SECONDS * after)]
        place[:] = piece[: len(place)]

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(fill, range(0, math.ceil(len(mono) / before), _PIECE_SECONDS)))
    return resampled


def _is_truncated(file: soundfile.SoundFile, frames_read: int, path: StrPath) -> bool:
    if file.format == "MP3":
        return frames_read < file.frames and _declares_length(path)
    log = file.extra_info
    chunks = [(int(declared), int(found)) for declared, found in _SHORT_CHUNK.findall(log)]
    return (
        frames_read < file.frames
        or _OPEN_ENDED_OGG in log
        or any(found + 1 < declared < _UNKNOWN_SIZE for declared, found in chunks)
    )


def _declares_length(mp3: StrPath) -> bool:
    # Without such a header, the expected length is only a guess from the first frame's bit rate.
    return re.search(rb"\0(Xing|Info)\0\0\0", Path(mp3).read_bytes()) is not None
