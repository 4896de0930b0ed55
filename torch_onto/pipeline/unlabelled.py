"""New samples for a trained model, from files or from memory."""

import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from PIL.Image import Image

from .._arrays import to_numpy
from .._messages import errors_at, quoted, suggestion
from ..io import read_text
from ..io.files import content_suffix, files_under
from ..io.spelling import fold
from ..samples import SampleLabels, read_unlabelled
from ..taxonomy import Taxonomy
from ..train.columns import as_frame
from .arrays import checked_matrix, is_array, read_array
from .frames import as_table, typed_frame
from .samples import FILE_SUFFIXES, Samples

_FILE_NAME = re.compile(r".{1,200}\.(txt|csv|tsv|jsonl?|xlsx|gz|bz2|xz)", re.IGNORECASE)


def read_inputs(inputs: Any, kind: Any, taxonomy: Taxonomy) -> Samples:
    """Read whatever :meth:`Predictor.predict` takes, for ``kind`` to encode."""
    takes_texts = bool(text_columns(kind))
    if isinstance(inputs, str | os.PathLike):
        inputs = [Path(inputs) if not takes_texts or _is_path(inputs) else inputs]
    elif kind.holds == "images" and _is_one_image(inputs):
        inputs = [inputs]
    elif not isinstance(inputs, Mapping) and not hasattr(inputs, "shape"):
        inputs = list(inputs)
    if (inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)) == 0:
        raise ValueError("There are no samples to predict for.")
    path_types = os.PathLike if takes_texts else str | os.PathLike
    is_listed = not isinstance(inputs, Mapping) and getattr(inputs, "ndim", 1) == 1
    if is_listed and all(isinstance(each, path_types) for each in inputs):
        return _of_files(list(map(Path, inputs)), kind, taxonomy)
    return _of_values(inputs, kind)


def text_columns(kind: Any) -> list[str]:
    """The headings of a model's texts. A plain string is one for the first of them."""
    if kind.holds == "columns":
        return [heading for heading, role in kind.roles.items() if role == "text"]
    return [kind.column] if kind.holds == "texts" else []


def values_for(kind: Any, labels: SampleLabels) -> Any:
    """The texts, the numbers or the frame that a trained model takes from a file's rows."""
    path = labels.account.path
    if kind.holds in ("texts", "columns"):
        if labels.table is None:
            raise ValueError(f"{path} has no columns, which this model takes.")
        if kind.holds == "columns":
            return typed_frame(labels.table, kind.roles, kind.spellings)[0]
        return labels.table.column(kind.column).tolist()
    if kind.columns is not None:
        return labels.features(columns=kind.columns)
    if (matrix := labels.matrix) is None:
        raise ValueError(f"{path} is a table, but the model learned from an array. Give one.")
    if labels.feature_names is None:  # A libsvm file is only as wide as its largest index.
        if matrix.shape[1] > kind.width:
            message = f"{path} has features that the training data lacked. They are left out."
            warnings.warn(message, stacklevel=2)
        matrix = matrix.copy()
        matrix.resize(matrix.shape[0], kind.width)
    return checked_matrix(matrix, kind.width, path)


def _of_files(paths: list[Path], kind: Any, taxonomy: Taxonomy) -> Samples:
    if kind.holds in FILE_SUFFIXES:
        files = files_under(paths, FILE_SUFFIXES[kind.holds])
        return Samples(list(map(str, files)), files)
    files = files_under(paths, [".txt"]) if text_columns(kind) else paths
    parts = [_of_file(file, kind, taxonomy) for file in files]
    ids, values = [id for part in parts for id in part.ids], [part.values for part in parts]
    if len(parts) == 1:
        return parts[0]
    if kind.holds == "texts":
        return Samples(ids, [text for texts in values for text in texts])
    if kind.holds == "columns":
        return Samples(ids, pd.concat(values, ignore_index=True))
    is_sparse = any(map(sp.issparse, values))
    return Samples(ids, sp.vstack(values, format="csr") if is_sparse else np.vstack(values))


def _of_file(path: Path, kind: Any, taxonomy: Taxonomy) -> Samples:
    if kind.holds == "numbers" and is_array(path):
        values = checked_matrix(read_array(path), kind.width, path)
        return Samples([f"{path.name}:{row}" for row in range(values.shape[0])], values)
    is_plain = text_columns(kind) and content_suffix(path) == ".txt"
    if is_plain and not (text := read_text(path)).startswith("__label__"):  # As fastText's do.
        return Samples([str(path)], _of_texts([text], kind))
    rows = read_unlabelled(path, taxonomy, columns=kind.columns or (), id=kind.id)
    return Samples(rows.ids, values_for(kind, rows), accounts=(rows.account,))


def _of_values(inputs: Any, kind: Any) -> Samples:
    if kind.holds == "recordings":
        values: Any = _waveforms(inputs)
    elif kind.holds == "images":
        values = [Path(image) if isinstance(image, str) else image for image in inputs]
    elif (frame := as_frame(inputs)) is not None:
        may_have_gaps = kind.holds == "columns" and not hasattr(inputs, "columns")
        return _of_frame(_with_gaps(frame, kind) if may_have_gaps else frame, kind)
    elif headings := text_columns(kind):
        texts = _texts(inputs)
        if all(_FILE_NAME.fullmatch(text) and Path(text).is_file() for text in texts):
            raise ValueError(
                f"{quoted(texts, most=2)} may be files or texts. Give files as Path objects, or "
                f'texts as {{"{headings[0]}": texts}}.'
            )
        values = _of_texts(texts, kind)
    elif kind.holds == "columns":
        raise ValueError(f"This model takes a frame or dicts, with {quoted(kind.roles)}.")
    else:
        values = _matrix(inputs, kind)
    count = values.shape[0] if hasattr(values, "shape") else len(values)
    return Samples(list(map(str, range(count))), values)


def _of_frame(frame: pd.DataFrame, kind: Any) -> Samples:
    headings = {fold(str(heading)): heading for heading in frame.columns}
    headings |= {str(heading): heading for heading in frame.columns}

    def column(name: str) -> Any:
        if (heading := headings.get(name, headings.get(fold(name)))) is None:
            hint = suggestion(name, map(str, frame.columns))
            raise ValueError(f'The model needs the column "{name}", which is missing.{hint}')
        return frame[heading]

    def numbers(name: str) -> np.ndarray:
        cells = column(name)
        with errors_at(f'"{name}" must hold numbers'):
            return cells.to_numpy(float, na_value=np.nan)

    ids = list(map(str, column(kind.id) if kind.id in headings else frame.index))
    if kind.holds == "texts":
        return Samples(ids, _texts(column(kind.column).fillna("")))
    if kind.holds == "columns":
        table = as_table(pd.DataFrame({name: column(name).array for name in kind.roles}))
        return Samples(ids, typed_frame(table, kind.roles, kind.spellings)[0])
    if kind.columns is None:
        raise ValueError("The model learned from an array, whose columns have no names. Give one.")
    return Samples(ids, _matrix(np.column_stack(list(map(numbers, kind.columns))), kind))


def _with_gaps(frame: pd.DataFrame, kind: Any) -> pd.DataFrame:
    """A dict may leave out what it lacks, unless it has another key, which may be a misspelling."""
    given, known = set(map(fold, map(str, frame.columns))), set(map(fold, kind.roles))
    if given.isdisjoint(known) or given - known - {fold(kind.id or "id")}:
        return frame
    return frame.assign(**{heading: None for heading in kind.roles if fold(heading) not in given})


def _of_texts(texts: list[str], kind: Any) -> Any:
    return (
        texts if kind.holds == "texts" else _of_values({text_columns(kind)[0]: texts}, kind).values
    )


def _texts(inputs: Any) -> list[str]:
    for text in inputs:
        if not isinstance(text, str):
            raise ValueError(f"This model takes texts, but was given {text!r}.")
    return list(map(str, inputs))


def _matrix(inputs: Any, kind: Any) -> Any:
    if sp.issparse(inputs):
        return checked_matrix(sp.csr_array(inputs), kind.width, "The input")
    with errors_at("This model takes a matrix of numbers"):
        values = np.atleast_2d(to_numpy(inputs))
        if values.ndim != 2:
            raise ValueError(f"the input has shape {values.shape}.")
        values = values if values.dtype.kind in "biuf" else values.astype(float)
    return checked_matrix(values, kind.width, "The input")


def _waveforms(inputs: Any) -> list[np.ndarray]:
    is_one = getattr(inputs, "ndim", 2) == 1
    waveforms = [to_numpy(waveform) for waveform in ([inputs] if is_one else inputs)]
    for waveform in waveforms:
        # The rows of a stereo array [samples, channels] are far shorter than any recording.
        is_mono = waveform.ndim == 1 and len(waveform) > 8
        if not (is_mono and waveform.dtype.kind == "f" and np.isfinite(waveform).all()):
            raise ValueError(
                "This model takes audio files, or mono waveforms of finite floats, but one input "
                f"has shape {waveform.shape} and type {waveform.dtype}."
            )
    return [waveform.astype(np.float32) for waveform in waveforms]


def _is_one_image(inputs: Any) -> bool:
    is_array = hasattr(inputs, "shape") and len(inputs.shape) in (2, 3)
    if is_array and inputs.shape[2:] and min(inputs.shape[::2]) > 4:
        return False  # A batch of grey images.
    return is_array or isinstance(inputs, Image | bytes)


def _is_path(name: Any) -> bool:
    """Whether a lone string for a model of texts is meant as a path, even a mistyped one."""
    if not isinstance(name, str) or (" " not in name and _FILE_NAME.fullmatch(name)):
        return True
    return os.path.exists(name)  # noqa: PTH110  Path.exists raises for a long text on 3.13.
