"""What kind of samples ``X`` holds, and how they become features."""

from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..._devices import Device
from ...taxonomy import Taxonomy
from ...text.encoders import load_encoder
from ..columns import Role, roles_of
from ..encoding import WORDS_ALONE, as_texts, encode_columns, encode_texts, encoded


@dataclass(frozen=True)
class InputForm:
    """A list of ``texts``, a frame whose columns have ``roles``, or else what ``encoder`` takes."""

    encoder: Any
    texts: list[str] | None = None
    roles: dict[str, Role] = field(default_factory=dict)
    is_matrix: bool = False

    @classmethod
    def of(cls, X: Any, encoder: Any) -> Self:
        if isinstance(X, pd.DataFrame) and not all(map(is_numeric_dtype, X.dtypes)):
            roles = roles_of(X)
            if list(roles.values()) != ["text"] or X.isna().any(axis=None):
                return cls(encoder, roles=roles)
        if texts := as_texts(X):
            return cls(encoder, texts)
        encoder = None if encoder == WORDS_ALONE else encoder
        return cls(encoder, is_matrix=encoder is None or getattr(X, "ndim", 1) == 2)

    @property
    def can_use_names(self) -> bool:
        """Whether the samples can be compared with the labels' names."""
        return "text" in self.roles.values() if self.roles else bool(self.texts or self.encoder)

    def encode(
        self, X: Any, taxonomy: Taxonomy, ignored: list[int], device: Device
    ) -> tuple[Any, Any]:
        """The encoder of samples and names, and the features. A frame loses ``ignored`` columns."""
        if self.texts:
            return encode_texts(self.texts, self.encoder, taxonomy, device)
        if self.roles:
            kept = dict(own for place, own in enumerate(self.roles.items()) if place not in ignored)
            return encode_columns(X, kept, self.encoder, taxonomy, device)
        encoder = self.encoder and load_encoder(self.encoder)
        return encoder, X if self.is_matrix else encoded(encoder, X, device)
