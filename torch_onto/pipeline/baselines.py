"""Plain answers that need no training, to set a model's accuracy beside."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from torch import nn

from ..nn import Classifier, NameScorer, WordScorer
from ..nn.backbones.tabular import Standardize
from ..train import embed
from ..train.batches import Rows
from .nearness import Index, comparable
from .samples import Samples


def plain_answers(samples: Samples, kept: Any, held: Any, scorer: Any) -> dict[str, sp.csr_array]:
    """By method, the labels ``[held, labels]`` that it gives after seeing the ``kept`` samples."""
    present = samples.targets[kept] == 1
    sets = [
        row.tobytes() for row in np.split(present.sorted_indices().indices, present.indptr[1:-1])
    ]
    _, firsts, counts = np.unique(
        np.array(sets, dtype=object), return_index=True, return_counts=True
    )
    found = {"commonest answer": present[np.full(len(held), firsts[counts.argmax()])]}
    if isinstance(samples.inputs, np.ndarray) or sp.issparse(samples.inputs):
        first_windows = np.unique(samples.owners, return_index=True)[1]
        known, new = _vectors(samples, first_windows[kept], first_windows[held], scorer)
        found = {"nearest neighbour": present[Index(known).nearest(new)[0][:, 0]], **found}
    return found


def _vectors(samples: Samples, known: np.ndarray, new: np.ndarray, scorer: Any) -> list[Any]:
    """Words are weighed, and numbers standardized, as for the model."""
    inputs = samples.inputs
    if isinstance(scorer, NameScorer | WordScorer):
        return [comparable(scorer, inputs[rows]) for rows in (known, new)]
    scaler = Classifier(
        Standardize(inputs.shape[1]).fit(inputs, known, samples.unused), nn.Identity()
    )
    return [embed(scaler, Rows(inputs, rows=rows), device="cpu").numpy() for rows in (known, new)]
