"""A table of texts, categories, numbers and dates, as one matrix of features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.types import infer_dtype, is_numeric_dtype
from sklearn.preprocessing import OneHotEncoder

from .._messages import errors_at, suggestion
from ..nn import EncoderWithTerms
from ..text.counts import WordCounter, Words, split_words

type Role = Literal["text", "category", "number", "date"]

_MOST_CATEGORIES, _MOST_CATEGORIES_IN_NETWORKS, _BINS = 20_000, 200, 10
_SAMPLED_CELLS, _FEW_VALUES = 1000, 50
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ].*)?"


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """Turns a data frame into features.

    With texts, they are sparse: the output of ``encoder``, and then ``blocks`` of counts, in which
    a number counts for its decile. Without, they are the numbers and each category's flag.

    Args:
        roles: What each column holds.
        categories: The known values of each column of categories.
        edges: With texts, the deciles of each number.
        words: Counts the texts' words.
        encoder: Embeds each row's ``prose``, joined.
        prose: The columns of texts that have spaces, the longest last.
    """

    roles: dict[str, Role]
    categories: list[list[str]]
    edges: list[np.ndarray]
    words: WordCounter | None = None
    encoder: EncoderWithTerms | None = None
    prose: Sequence[str] = ()

    @classmethod
    def fit_encode(cls, frame: Any, roles: dict[str, Role]) -> tuple[Self, Any]:
        """An encoder without vectors, and its features of ``frame``. No label has a part in it."""
        columns = _Columns.of(frame, roles)
        most = _MOST_CATEGORIES if columns.texts else _MOST_CATEGORIES_IN_NETWORKS
        counts = (own.value_counts().head(most) for own in columns.categories)
        categories = [own.index[: max(1, (own > 1).sum())].tolist() for own in counts]
        if not columns.texts:
            encoder = cls(roles, categories, [])
            return encoder, encoder._features(columns, None)
        edges = [_deciles(own) for own in columns.numbers.T]
        words, texts = Words.of(list(columns.texts.values())), columns.texts
        prose = [name for name, own in texts.items() if not _are_addresses(own)] or list(texts)
        longest = max(prose, key=lambda name: sum(map(len, texts[name])))
        prose.sort(key=longest.__eq__)  # The encoder cuts off the end.
        encoder = cls(roles, categories, edges, WordCounter.of(words), None, prose)
        return encoder, encoder._features(columns, words)

    @property
    def blocks(self) -> list[tuple[str, int]]:
        """The kind and the width of each block of counts. A table without texts has none."""
        if self.words is None:
            return []
        categories, bins = sum(map(len, self.categories)), (_BINS + 1) * len(self.edges)
        return [*self.words.blocks, ("categories", categories), ("numbers", bins)]

    def encode(self, samples: Any) -> Any:
        """``[samples, channels]`` for a frame, a record, a list of records or a list of texts."""
        columns = _Columns.of(self._frame(samples), self.roles)
        words = Words.of(list(columns.texts.values())) if self.words else None
        return self._with_vectors(columns, self._features(columns, words))

    def with_encoder(self, encoder: EncoderWithTerms, frame: Any, counts: Any) -> tuple[Self, Any]:
        """The same with a sentence encoder, and the features that ``counts`` then become."""
        extended = replace(self, encoder=encoder)
        return extended, extended._with_vectors(_Columns.of(frame, self.roles), counts)

    def counts_of_names(self, names: list[str]) -> sp.csr_array:
        """The counts of rows that have a name in every column of texts, and nothing else."""
        words: Any = self.words
        blocks = words.count(Words.of([names] * len(words.pairs)))
        rest = sp.csr_array((len(names), sum(width for _, width in self.blocks[-2:])))
        return sp.hstack([*blocks, rest], format="csr", dtype=np.float32)

    def _frame(self, samples: Any) -> pd.DataFrame:
        if (frame := as_frame(samples)) is not None:
            return frame
        if not (self.words and all(isinstance(text, str) for text in samples)):
            raise ValueError(f"This model takes a data frame with the columns {list(self.roles)}.")
        return pd.DataFrame({self.prose[0]: list(samples)}, columns=list(self.roles))

    def _with_vectors(self, columns: "_Columns", counts: Any) -> Any:
        if self.encoder is None:
            return counts
        rows = zip(*(columns.texts[name] for name in self.prose), strict=True)
        vectors = self.encoder.encode([". ".join(filter(None, row)) for row in rows])
        return sp.hstack([vectors, counts], format="csr")

    def _features(self, columns: "_Columns", words: Words | None) -> Any:
        count = len(columns.numbers)
        flags = sp.csr_array((count, 0))
        if self.categories:
            flags = sp.csr_array(self._one_hot.transform(np.column_stack(columns.categories)))
        if self.words is None or words is None:
            return np.hstack([columns.numbers, flags.toarray()])
        bins = sp.eye_array(_BINS + 1, format="csr")
        of_numbers = [
            bins[np.where(np.isnan(own), _BINS, np.searchsorted(edges, own))]
            for own, edges in zip(columns.numbers.T, self.edges, strict=True)
        ]
        blocks = [*self.words.count(words), flags, *of_numbers]
        return sp.hstack(blocks, format="csr", dtype=np.float32)

    @cached_property
    def _one_hot(self) -> OneHotEncoder:
        encoder = OneHotEncoder(categories=self.categories, handle_unknown="ignore")
        return encoder.fit(np.array([[own[0] for own in self.categories]], dtype=object))


def as_frame(samples: Any) -> pd.DataFrame | None:
    """A frame, a record, a list of records or a dict of columns as a frame, or else ``None``."""
    if isinstance(samples, Mapping):
        return pd.DataFrame(samples if any(map(np.ndim, samples.values())) else [samples])
    has_records = not sp.issparse(samples) and isinstance(next(iter(samples), None), Mapping)
    return pd.DataFrame(samples) if has_records or hasattr(samples, "columns") else None


def roles_of(frame: Any) -> dict[str, Role]:
    """Each column's role, by its type. Strings are texts if they are phrases that seldom repeat."""
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f'Two columns are headed "{twice}". Rename one.')
    return {str(name): _role(column) for name, column in frame.items()}


def _role(column: pd.Series) -> Role:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    cells = column.dropna()
    cells = cells if is_numeric_dtype(cells) else cells[cells != ""]
    if infer_dtype(cells) in ("datetime64", "datetime", "date"):
        return "date"
    if is_numeric_dtype(cells) or pd.to_numeric(cells.astype(str), "coerce").notna().all():
        return "number"
    cells = cells.iloc[:: len(cells) // _SAMPLED_CELLS + 1].astype(str)
    if cells.str.fullmatch(_ISO_DATE).all():
        return "date"
    words = cells.map(split_words).map(len).mean()
    is_varied = cells.nunique() > min(_FEW_VALUES, len(cells) / 2)
    return "text" if words >= 3 or (words >= 1.5 and is_varied) else "category"


@dataclass(frozen=True)
class _Columns:
    texts: dict[str, list[str]]
    categories: list[pd.Series]
    numbers: np.ndarray
    """A date is four numbers: its day, its month, its weekday and its hour."""

    @classmethod
    def of(cls, frame: Any, roles: dict[str, Role]) -> Self:
        texts, categories, numbers = {}, [], [np.zeros((len(frame), 0))]
        headings = {str(heading): heading for heading in frame.columns}
        for name, role in roles.items():
            if name not in headings:
                hint = suggestion(name, headings)
                raise ValueError(f'The model needs the column "{name}", which is missing.{hint}')
            column = frame[headings[name]]
            with errors_at(f'The column "{name}" must hold {role}s'):
                if role == "text":
                    texts[name] = _strings(column).tolist()
                elif role == "category":
                    categories.append(_strings(column).str.strip().str.casefold())
                else:
                    numbers.append(_numbers(column) if role == "number" else _dates(column))
        return cls(texts, categories, np.column_stack(numbers))


def _strings(column: pd.Series) -> pd.Series:
    """A gap makes pandas read the code 7 as 7.0."""
    cells = column.convert_dtypes() if is_numeric_dtype(column) else column
    return cells.astype(str).fillna("")


def _numbers(column: pd.Series) -> np.ndarray:
    values = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise ValueError("a value is infinite. Use NaN if it is missing.")
    return values


def _dates(column: pd.Series) -> np.ndarray:
    times = pd.to_datetime(column, format="ISO8601", utc=True)
    days = (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    parts = [days, times.dt.month, times.dt.day_of_week, times.dt.hour]
    return np.column_stack(list(map(_numbers, parts)))


def _deciles(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    return np.quantile(known, np.arange(1, _BINS) / _BINS) if len(known) else known


def _are_addresses(texts: list[str]) -> bool:
    """URLs, paths and codes: their words count, but they would waste the encoder's tokens."""
    filled = list(filter(None, texts))
    return 2 * sum(text.isascii() and " " not in text for text in filled) > len(filled)
