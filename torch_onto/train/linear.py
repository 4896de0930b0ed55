"""Which linear model suits some features, if any does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._devices import Device
from ..nn import EncoderWithTerms
from ..taxonomy import Taxonomy
from ..text.words import label_phrases
from .columns import ColumnEncoder
from .few_labels.names import has_usable_names
from .few_labels.trainer import NameTrainer
from .words.trainer import WordTrainer

_MOST_COLUMNS_IN_NETWORKS, _MOST_CELLS_IN_NETWORKS = 5000, 2**30


def suits_words(features: Any, labels: int) -> bool:
    """Whether a matrix is sparse, and too wide or too large to be made dense batch by batch."""
    rows, width = features.shape
    is_large = (
        width > _MOST_COLUMNS_IN_NETWORKS or rows * (width + labels) > _MOST_CELLS_IN_NETWORKS
    )
    return sp.issparse(features) and is_large


def linear_trainer(
    features: Any,
    targets: sp.csr_array,
    taxonomy: Taxonomy,
    encoder: Any,
    options: dict[str, Any],
    weights: np.ndarray | None = None,
    device: Device = None,
    ignored: Sequence[int] = (),
    groups: Any = None,
) -> NameTrainer | WordTrainer | None:
    """The trainer for what ``encoder`` gave, or ``None`` where the ensemble of networks suits."""
    data, blocks = (features, targets, taxonomy), getattr(encoder, "blocks", [])
    if isinstance(encoder, ColumnEncoder):
        if blocks and encoder.encoder is None:
            names = encoder.counts_of_names(label_phrases(taxonomy.names))
            return WordTrainer(*data, options, blocks, weights, names)
        encoder = encoder.encoder
    if isinstance(encoder, EncoderWithTerms) or (encoder and has_usable_names(taxonomy)):
        return NameTrainer(*data, encoder, options, weights, None, device, blocks, groups)
    if suits_words(features, len(taxonomy)):
        return WordTrainer(sp.csr_array(features), *data[1:], options, (), weights, None, ignored)
    return None
