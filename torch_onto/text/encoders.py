"""Sentence encoders, from a hub, a folder or the caller."""

import os
from typing import Any

import numpy as np

from .._arrays import to_numpy
from .._extras import require

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def load_encoder(source: Any) -> Any:
    """The encoder of a hub name or a folder, or ``source`` itself if it can ``encode`` texts."""
    if isinstance(source, str | os.PathLike):
        library = require(
            "sentence_transformers", "A sentence encoder", package="sentence-transformers"
        )
        return library.SentenceTransformer(str(source), model_kwargs={"use_safetensors": True})
    if not hasattr(source, "encode"):
        raise TypeError(
            "An encoder is a hub name, a folder or an object with encode(texts), but this is a "
            f"{type(source).__name__}."
        )
    return source


def unit_vectors(encoder: Any, terms: list[str]) -> np.ndarray:
    """``[terms, channels]`` in float32, each row of length 1."""
    # Terms are a few tokens long, so the library's usual batches leave the cores half idle.
    options = {"batch_size": 256} if hasattr(encoder, "tokenizer") else {}
    vectors = to_numpy(encoder.encode(terms, **options)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
