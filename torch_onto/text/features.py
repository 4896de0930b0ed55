"""One vector for each label, from its name."""

import hashlib
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import wordfreq
from torch import Tensor

from .._arrays import to_numpy
from .._messages import quoted
from ..taxonomy import Taxonomy
from .encoders import load_encoder
from .terms import term_key
from .vectors import WordVectors, read_vectors
from .words import label_phrases

type Weighting = Literal["mean", "frequency"]

_HUB_NAME = re.compile(r"\w[\w.\-]*/[\w.\-]+")
_VECTOR_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".bz2", ".xz")
_FREQUENCY_SMOOTHING = 1e-3


def label_features(
    names: Iterable[str] | Taxonomy,
    source: Any,
    *,
    weighting: Weighting = "mean",
    language: str = "en",
    parents: bool = False,
) -> Tensor:
    """Embed label names as ``[labels, channels]``.

    A warning lists the names with unknown words. A name with no known word gets a random vector
    that depends only on the name. The result remembers its rows' names, so that a head can put
    them in its own order.

    Args:
        names: The names, or a taxonomy. A sentence encoder also reads a taxonomy's descriptions,
            and a label that has one gets the mean of the two vectors.
        source: A word vector file, gensim ``KeyedVectors`` or a ``DynamicWeightingEmbedding``; or
            a sentence encoder: its hub name, its folder, or any object with ``encode(texts)``.
        weighting: For word vectors. ``"mean"`` is the paper's; ``"frequency"`` gives a word of
            frequency ``f`` the weight ``a / (a + f)``, with ``a = 0.001``, so "of" counts little.
        language: For splitting words and for their frequencies.
        parents: Put the names of its parents before each of a taxonomy's names, as in "dogs toys".

    Returns:
        The features in float32, with a row for each name.
    """
    if isinstance(names, str):
        raise TypeError(f'names must be a list, such as ["{names}"], not one string.')
    rows = names.names if isinstance(names, Taxonomy) else list(names)
    if not rows or not all(isinstance(name, str) for name in rows):
        raise ValueError("names must hold one string for each label, and at least one.")
    if weighting not in ("mean", "frequency"):
        raise ValueError(f'weighting must be "mean" or "frequency", but is {weighting!r}.')

    encoder, phrases = _sentence_encoder(source), label_phrases(rows)
    if parents:
        phrases = _after_parents(phrases, names)
    if encoder is None:
        features, partly_known = _mean_word_vectors(rows, phrases, source, weighting, language)
    else:
        descriptions = names.descriptions if isinstance(names, Taxonomy) else []
        features, partly_known = _encoded(phrases, descriptions, encoder), {}
    _report_and_separate(features, rows, partly_known)
    x = torch.from_numpy(features)
    x.label_names = rows  # type: ignore[attr-defined]
    return x


def _after_parents(phrases: list[str], taxonomy: Any) -> list[str]:
    if not isinstance(taxonomy, Taxonomy):
        raise TypeError("parents=True needs a Taxonomy, since a list of names has no parents.")
    above = taxonomy.parent_matrix.tolil().rows
    return [
        " ".join(filter(None, dict.fromkeys([*(phrases[parent] for parent in own), phrase])))
        for phrase, own in zip(phrases, above, strict=True)
    ]


def _encoded(phrases: list[str], descriptions: list[str], encoder: Any) -> np.ndarray:
    features = to_numpy(encoder.encode([phrase or "?" for phrase in phrases])).astype(np.float32)
    has_name = np.array([bool(phrase) for phrase in phrases])
    features[~has_name] = 0
    if rows := [row for row, description in enumerate(descriptions) if description]:
        texts = [f"{phrases[row]}: {descriptions[row]}".removeprefix(": ") for row in rows]
        features[rows] += to_numpy(encoder.encode(texts))
        features[rows] /= 1 + has_name[rows, None]
    return features


def _sentence_encoder(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        if not any(hasattr(source, way) for way in ("key_to_index", "trained_vectors", "encode")):
            raise TypeError(
                "source must be a path, a hub name, KeyedVectors or a sentence encoder, but is a "
                f"{type(source).__name__}."
            )
        return source if hasattr(source, "encode") else None
    path = Path(source)
    if path.is_file():
        return None
    is_hub_name = isinstance(source, str) and _HUB_NAME.fullmatch(source)
    if not path.is_dir() and (not is_hub_name or path.suffix in _VECTOR_SUFFIXES):
        raise FileNotFoundError(
            f"{source} does not exist. Give a file of word vectors, or a sentence encoder's folder "
            'or hub name, such as "sentence-transformers/all-MiniLM-L6-v2".'
        )
    return load_encoder(source)


def _mean_word_vectors(
    names: list[str], phrases: list[str], source: Any, weighting: Weighting, language: str
) -> tuple[np.ndarray, dict[str, list[str]]]:
    """The features, and for each name the words that had to be left out."""
    words = [wordfreq.tokenize(phrase, language) for phrase in phrases]
    if isinstance(source, str | os.PathLike):
        vectors = read_vectors(source, words={word for name in words for word in name})
    else:
        vectors = WordVectors.of(source)
    if hasattr(source, "trained_vectors"):  # A term embedding knows "bird of prey" as a whole.
        wholes = (term_key(phrase, vectors) for phrase in phrases)
        words = [[whole] if whole else own for whole, own in zip(wholes, words, strict=True)]
    spelling = _spellings({word for name in words for word in name}, vectors.key_to_index)
    features = np.zeros((len(names), vectors.vector_size), dtype=np.float32)
    left_out = {}
    for row, (name, parts) in enumerate(zip(names, words, strict=True)):
        known = [word for word in parts if word in spelling]
        if not known:
            continue
        weights = np.ones(len(known))
        if weighting == "frequency":
            frequencies = np.array([wordfreq.word_frequency(word, language) for word in known])
            weights = _FREQUENCY_SMOOTHING / (_FREQUENCY_SMOOTHING + frequencies)
        keys = [spelling[word] for word in known]
        features[row] = np.average(vectors[keys], axis=0, weights=weights)
        if len(known) < len(parts):
            left_out[name] = [word for word in parts if word not in spelling]
    return features, left_out


def _spellings(words: set[str], vocabulary: dict[str, int]) -> dict[str, str]:
    """Each word's key in the vocabulary: itself, or else the commonest in another letter case."""
    spelling = {word: word for word in words if word in vocabulary}
    if len(spelling) < len(words):
        for key in vocabulary:
            if (folded := str(key).casefold()) in words:
                spelling.setdefault(folded, key)
    return spelling


def _report_and_separate(
    features: np.ndarray, names: list[str], partly_known: dict[str, list[str]]
) -> None:
    """Name the labels that lost words, and make sure that no loss makes two labels alike."""
    lengths = np.linalg.norm(features, axis=1)
    unknown = lengths == 0
    scale = 1.0 if unknown.all() else float(np.median(lengths[~unknown]))
    copies = Counter(row.tobytes() for row in features)
    occurrences: Counter[str] = Counter()
    for row, name in enumerate(names):
        if unknown[row] or (name in partly_known and copies[features[row].tobytes()] > 1):
            occurrences[name] += 1
            seed = hashlib.sha256(f"{occurrences[name]} {name}".encode()).digest()
            noise = np.random.default_rng(list(seed)).normal(size=features.shape[1])
            noise *= scale / np.linalg.norm(noise)
            features[row] = noise if unknown[row] else (features[row] + noise) / 2
    if unknown.any():
        listed = quoted((names[row] for row in np.flatnonzero(unknown)), most=30)
        warnings.warn(
            f"No word is known in {listed}. Each has a random vector of its own instead. Give "
            "readable names, a larger vocabulary or a sentence encoder.",
            stacklevel=3,
        )
    if partly_known:
        losses = (f"{name} (without {', '.join(words)})" for name, words in partly_known.items())
        warnings.warn(f"Unknown words are left out of {quoted(losses, most=30)}.", stacklevel=3)
