"""Audio files to log-mel, against librosa on every core. The files are noise, at 44.1 kHz."""

import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile
from joblib import Parallel, delayed
from timing import CORES, arguments, print_header, race

from torch_onto.audio import extract_features


def with_librosa(file):
    settings = {"n_fft": 1024, "hop_length": 500, "n_mels": 64, "fmin": 50, "fmax": 14_000}
    wave, rate = librosa.load(file, sr=32_000)
    mel = librosa.feature.melspectrogram(y=wave, sr=rate, **settings)
    return librosa.power_to_db(mel, top_db=None).T


def main(size, folder):
    rng = np.random.default_rng(0)
    print_header("files", "extract_features", "librosa", "ratio")
    for count, seconds in [(2, 1)] if size == "smoke" else [(1000, 1), (200, 4), (2, 600)]:
        files = [folder / f"{number}.wav" for number in range(count)]
        for file in files:
            soundfile.write(file, rng.normal(0, 0.1, 44_100 * seconds), 44_100)
        ours = partial(extract_features, files, progress=False)
        peer = partial(Parallel(CORES), [delayed(with_librosa)(file) for file in files])
        np.testing.assert_allclose(ours(), peer(), atol=1e-2)
        race([f"{count:,} of {seconds} s"], ours, peer, size=size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(arguments(__doc__).size, Path(name))
