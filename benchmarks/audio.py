"""Audio files to log-mel against librosa in a loop, on generated 16-bit noise at 44.1 kHz."""

import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile
from timing import race, race_header

from torch_onto.audio import extract_features


def with_librosa(files):
    settings = {"sr": 32_000, "n_fft": 1024, "hop_length": 500, "n_mels": 64}
    waves = (librosa.load(file, sr=32_000)[0] for file in files)
    mels = (librosa.feature.melspectrogram(y=y, fmin=50, fmax=14_000, **settings) for y in waves)
    return [librosa.power_to_db(mel, top_db=None).T for mel in mels]


def with_cold_cache(files):
    return extract_features(files, cache=tempfile.mkdtemp(dir=files[0].parent), progress=False)


def main():
    rng = np.random.default_rng(0)
    race_header("files", "extract_features", "librosa")
    for count, seconds, channels in [
        (10, 4, 2),
        (200, 4, 2),
        (2000, 1, 1),
        (100, 10, 1),
        (1, 600, 1),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{number}.wav") for number in range(count)]
            for file in files:
                soundfile.write(file, rng.normal(0, 0.1, (44_100 * seconds, channels)), 44_100)
            peer = partial(with_librosa, files)
            np.testing.assert_allclose(with_cold_cache(files), peer(), atol=1e-2)
            name = f"{count:,} x {seconds} s, {'stereo' if channels == 2 else 'mono'}"
            warm = partial(extract_features, files, cache=folder, progress=False)
            race(f"{name}, no cache", partial(extract_features, files, progress=False), peer)
            race(f"{name}, cold cache", partial(with_cold_cache, files), peer)
            race(f"{name}, warm cache", warm, peer, budget=0)


if __name__ == "__main__":
    main()
