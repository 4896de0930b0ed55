"""Sentence encoders, from a hub, a folder or the caller."""

import os
from typing import Any

import numpy as np

from .._arrays import to_numpy
from .._extras import require

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SHORT = 12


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
    if hasattr(getattr(encoder, "tokenizer", None), "pad_token") and terms:
        vectors = _encoded_by_length(encoder, terms)
    else:
        vectors = to_numpy(encoder.encode(terms))
    vectors = vectors.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _encoded_by_length(encoder: Any, texts: list[str]) -> np.ndarray:
    """sentence-transformers batches by characters, so 40% of its work on names would be padding."""
    tokens = encoder.tokenizer(texts, verbose=False)["input_ids"]
    lengths, parts = np.minimum(list(map(len, tokens)), _SHORT), []
    for length in np.unique(lengths):
        group = [texts[row] for row in np.flatnonzero(lengths == length)]
        parts.append(encoder.encode(group, batch_size=256 if length < _SHORT else 32))
    return np.vstack(parts)[lengths.argsort(kind="stable").argsort()]
