"""From what a user gives as samples and as an encoder to features."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from torch import nn

from .._arrays import to_numpy
from .._devices import Device, choose_device, device_of
from ..nn import EncoderWithTerms, TextEncoder
from ..taxonomy import Taxonomy
from ..text.encoders import DEFAULT_ENCODER, load_encoder
from .columns import ColumnEncoder, Role
from .few_labels.names import with_terms

WORDS_ALONE = "none"


def as_texts(samples: Any) -> list[str] | None:
    """The samples as a list if they are strings, in one dimension or in one column."""
    if isinstance(samples, str):
        raise TypeError(f'Expected a list of texts, such as ["{samples[:30]}"], not one string.')
    if getattr(samples, "shape", ())[1:] == (1,) and not sp.issparse(samples):
        samples = np.asarray(samples)[:, 0]
    if not (isinstance(samples, list | tuple) or getattr(samples, "ndim", 0) == 1):
        return None
    is_text = [isinstance(sample, str) for sample in samples]
    if any(is_text) and not all(is_text):
        row = is_text.index(False)
        raise ValueError(
            f"Every sample must be a text, but sample {row} is {list(samples)[row]!r}. Leave it "
            'out, or give "" for a text that is missing.'
        )
    return list(map(str, samples)) if any(is_text) else None


def text_encoder(source: Any) -> Any:
    """A ``TextEncoder``, unless ``source`` is the user's own, or ``None`` for words alone."""
    if source is None and find_spec("sentence_transformers"):
        source = DEFAULT_ENCODER
    if source is None or (isinstance(source, str) and source.casefold() == WORDS_ALONE):
        return None
    if isinstance(source, str | os.PathLike) or hasattr(source, "max_seq_length"):
        return TextEncoder.from_name(source)
    return load_encoder(source)


def encode_texts(texts: list[str], source: Any, taxonomy: Taxonomy, device: Device) -> Any:
    """The encoder that suits these training texts, and their features."""
    encoder = text_encoder(source)
    if encoder is None:
        return ColumnEncoder.fit_encode(pd.DataFrame({"text": texts}), {"text": "text"})
    if isinstance(encoder, TextEncoder):
        rows = encoder.tokenize(texts)
        with visiting(encoder := with_terms(encoder, taxonomy, rows), device):
            return encoder, encoder.embed(rows)
    return encoder, encoded(encoder, texts, device)


def encode_columns(
    frame: Any, roles: dict[str, Role], source: Any, taxonomy: Taxonomy, device: Device
) -> tuple[ColumnEncoder, Any]:
    """The encoder that suits this training table, and its features."""
    columns, features = ColumnEncoder.fit_encode(frame, roles)
    encoder = text_encoder(source) if columns.words else None
    if encoder is None:
        return columns, features
    if not isinstance(encoder, TextEncoder):
        raise TypeError(
            "A table's encoder must be a hub name, a folder or a SentenceTransformer, not a "
            f"{type(encoder).__name__}. For one of your own, give one list of texts."
        )
    named = with_terms(encoder, taxonomy)
    with visiting(named, device):
        return columns.with_encoder(named, frame, features)


def encoded(encoder: Any, samples: Any, device: Device) -> Any:
    """``[samples, channels]``. Our own encoders visit ``device``."""
    if isinstance(encoder, ColumnEncoder):
        is_one_text = list(encoder.roles.values()) == ["text"] or isinstance(samples, str)
        with visiting(encoder.encoder, device):
            return encoder.encode((as_texts(samples) if is_one_text else None) or samples)
    texts = as_texts(samples)
    if not isinstance(encoder, TextEncoder | EncoderWithTerms):
        return to_numpy(encoder.encode(texts or list(samples)))
    if texts is None:
        raise ValueError("This model learned from texts. Give it a list of one or more strings.")
    with visiting(encoder, device):
        return encoder.encode(texts)


@contextmanager
def visiting(encoder: nn.Module | None, device: Device) -> Iterator[None]:
    module = encoder or nn.Identity()
    home, device = device_of(module), choose_device(device, module)
    try:
        if device != home:
            module.to(device)
        yield
    finally:
        if device != home:
            module.to(home)
