"""Hierarchical multi-label data sets in ARFF."""

from typing import NamedTuple

import numpy as np

from .._arrays import UNKNOWN
from .._messages import errors_at
from ..io import StrPath, Table, read_text
from ..io.arff import Arff
from ..io.collection import paused_collection
from ..taxonomy import Taxonomy
from ..taxonomy.formats.arff import arff_parts
from .features import feature_values
from .lookup import Lookup
from .reading import listed_marks


class ArffSamples(NamedTuple):
    x: np.ndarray
    """``[samples, features]``. Missing values are NaN, and a nominal attribute is one-hot."""
    y: np.ndarray
    taxonomy: Taxonomy
    feature_names: list[str]


@paused_collection()
def read_arff(path: StrPath, taxonomy: Taxonomy | None = None) -> ArffSamples:
    """Read features and targets. Pass one split's ``taxonomy`` to give the others its columns."""
    arff = Arff(read_text(path), path)
    if taxonomy is None:
        with errors_at(path):
            taxonomy = Taxonomy(*arff_parts(arff, None))
    numbered = list(arff.rows())
    if not numbered:
        raise ValueError(f"{path} has no rows under @DATA.")
    lines, rows = zip(*numbered, strict=True)
    table = Table(
        path, [each.name for each in arff.attributes], np.array(rows, dtype=object), lines
    )

    numeric = [each.name for each in arff.attributes if each.kind == "numeric"]
    blocks, names = [feature_values(table, numeric)] if numeric else [], numeric.copy()
    for name, kind, values in arff.attributes:
        if kind == "nominal":
            cells = np.array(table.choices(name, [*values, "?"]))[:, None]
            blocks.append(np.where(cells == "?", np.nan, cells == values).astype(np.float32))
            names += [f"{name}={value}" for value in values]

    classes = table.cells[:, arff.class_column]
    unlabelled = classes == "?"
    classes[unlabelled] = ""
    marks = listed_marks(table, [table.header[arff.class_column]], Lookup(taxonomy))
    y = taxonomy.complete(marks).astype(np.float32).toarray()
    y[unlabelled] = UNKNOWN
    return ArffSamples(np.hstack([np.zeros((len(y), 0), np.float32), *blocks]), y, taxonomy, names)
