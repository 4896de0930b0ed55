"""From what a user gives as samples and as an encoder to features."""

import os
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._arrays import to_numpy
from ..._devices import Device, choose_device, device_of
from ...nn import EncoderWithTerms, TextEncoder
from ...text.encoders import DEFAULT_ENCODER, load_encoder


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
    """A ``TextEncoder``, which can be saved and exported, unless ``source`` is the user's own."""
    source = DEFAULT_ENCODER if source is None else source
    if isinstance(source, str | os.PathLike) or hasattr(source, "max_seq_length"):
        return TextEncoder.from_name(source)
    return load_encoder(source)


def encoded(encoder: Any, samples: Any, device: Device) -> Any:
    """``[samples, channels]``. Our own encoders visit ``device``."""
    texts = as_texts(samples)
    if not isinstance(encoder, TextEncoder | EncoderWithTerms):
        return to_numpy(encoder.encode(texts or list(samples)))
    if texts is None:
        raise ValueError("This model learned from texts. Give it a list of one or more strings.")
    home = device_of(encoder)
    try:
        encoder.to(choose_device(device, encoder))
        return encoder.encode(texts)
    finally:
        encoder.to(home)
