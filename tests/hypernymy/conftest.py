import zlib

import numpy as np
import pytest

from torch_onto.datasets import write_toy_text


class HashEncoder:
    """A stand-in that knows nothing: a fixed random vector for each text."""

    def encode(self, texts):
        seeds = (zlib.crc32(text.encode()) for text in texts)
        return np.array([np.random.default_rng(seed).normal(size=48) for seed in seeds])


@pytest.fixture
def encoder():
    return HashEncoder()


@pytest.fixture
def toy(tmp_path):
    return write_toy_text(tmp_path / "toy.txt"), tmp_path / "toy.txt"
