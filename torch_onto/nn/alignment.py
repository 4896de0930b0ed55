"""Keeps label features, graphs and stored weights on the labels that they belong to."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._arrays import to_numpy
from .._messages import quoted, suggestion
from ..graph import LabelGraph
from ..taxonomy import Taxonomy
from .head import output_width

type Features = Tensor | np.ndarray | Mapping[str, Any]

# Lightning stores a module's arguments in its checkpoints, and torch.load refuses unlisted classes.
torch.serialization.add_safe_globals([Taxonomy, LabelGraph])


def aligned_features(
    x: Features, count: int, labels: Sequence[str] | None, names: Sequence[str] | None
) -> Tensor:
    """Copy ``x`` to the CPU with one row per label, matched by name where both sides have names."""
    if hasattr(x, "columns") and all(isinstance(key, str) for key in x.index):  # type: ignore[union-attr]
        x = dict(x.iterrows())  # type: ignore[union-attr]
    if isinstance(x, Mapping):
        if labels is None or names is None:
            raise ValueError("Features by name need a graph with labels. Build it with labels=.")
        values = np.stack([to_numpy(x[key]) for key in _keys(x, labels, names)])
    else:
        values = to_numpy(x)
    if values.ndim != 2 or len(values) != count or values.shape[1] == 0:
        raise ValueError(
            f"There are {count} labels, but x has shape {list(values.shape)}. "
            "Give it one row per label, in the labels' order."
        )
    rows = getattr(x, "label_names", None)
    if rows is not None and labels is not None and names is not None:
        values = values[_row_order(list(rows), list(labels), list(names))]
    features = torch.tensor(
        np.ascontiguousarray(values), dtype=torch.get_default_dtype(), device="cpu"
    )
    for row in (~features.isfinite()).any(1).nonzero()[:1]:
        raise ValueError(f"Label features must be finite, but row {int(row)} of x is not.")
    return features


def warn_of_twins(x: Tensor, graph: LabelGraph) -> None:
    """Name two labels that fixed features and the graph both fail to tell apart."""
    first_with: dict[int, int] = {}
    values, labels = to_numpy(x).astype(np.float32, copy=False), graph.labels
    propagated = graph.to_scipy().astype(np.float32) @ values
    for row, (own, received) in enumerate(zip(values, propagated, strict=True)):
        first = first_with.setdefault(hash(own.tobytes() + received.tobytes()), row)
        if first != row:
            pair = quoted(labels[index] if labels else index for index in (first, row))
            warnings.warn(
                f"The labels {pair} have the same features and get the same from the graph. To "
                "tell them apart, give them different descriptions, or pass freeze=False.",
                stacklevel=3,
            )
            return


def check_labels(
    parts: Sequence[Any], taxonomy: Taxonomy, groups: Sequence[Sequence[int]], what: str
) -> None:
    """Refuse graphs or modules that say they are for other labels than these groups of columns."""
    labels, expected = taxonomy.labels, list(map(len, groups))
    found = [len(part) if isinstance(part, LabelGraph) else output_width(part) for part in parts]
    if len(found) != len(expected) or any(
        own not in (-1, wanted) for own, wanted in zip(found, expected, strict=True)
    ):
        raise ValueError(
            f"The taxonomy needs {what}s of {expected} labels, but they have {found}. Give one for "
            "all labels, or one for each level (see LabelGraph.per_level)."
        )
    for part, group in zip(parts, groups, strict=True):
        own = getattr(getattr(part, "taxonomy", part), "labels", None) or ()
        for position, (label, column) in enumerate(zip(own, group, strict=False)):
            if label != labels[column]:
                raise ValueError(
                    f'Label {position} is "{label}" in the {what} but "{labels[column]}" in the '
                    "taxonomy. Build the graph with labels=taxonomy."
                )


def bind_labels(module: nn.Module, labels: Sequence[str] | None) -> None:
    """Make ``module`` refuse a ``state_dict`` that was saved with other labels or another order."""
    digest = hashlib.sha256(json.dumps(labels).encode()).digest() if labels else bytes(32)
    # Booleans survive casts and weight averaging.
    bits = np.unpackbits(np.frombuffer(digest, dtype=np.uint8)).astype(bool)
    module.register_buffer("label_digest", torch.tensor(bits))
    module.register_load_state_dict_pre_hook(_refuse_other_labels)


def _refuse_other_labels(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    own, stored = module.get_buffer("label_digest"), state.get(f"{prefix}label_digest")
    if stored is None or own.is_meta or not (own.any() and stored.any()):
        return
    if not torch.equal(own.cpu(), stored.cpu()):
        raise ValueError(
            "These weights were saved with other labels, or the same labels in another order. "
            "Build the head from the taxonomy that it was trained with."
        )


def _keys(available: Iterable[str], labels: Sequence[str], names: Sequence[str]) -> list[str]:
    known = set(available)
    keys = [label if label in known else name for label, name in zip(labels, names, strict=True)]
    missing = [key for key in keys if key not in known]
    if missing:
        hint = suggestion(missing[0], map(str, known.difference(keys)))
        raise ValueError(f"x has no features for {quoted(missing)}.{hint}")
    return keys


def _row_order(rows: list[str], labels: list[str], names: list[str]) -> list[int]:
    # A row may be a description rather than a name; only a name out of place means another order.
    known = {*labels, *names}
    places = zip(rows, labels, names, strict=True)
    if all(row in (label, name) or row not in known for row, label, name in places):
        return list(range(len(rows)))
    position = {row: index for index, row in enumerate(rows)}
    return [position[key] for key in _keys(rows, labels, names)]
