"""A fitted pair classifier as one safetensors file."""

import json
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from .._arrays import to_numpy
from .._messages import option
from ..io import StrPath, atomic_path
from ..io.stored import StoredFormat
from ..nn import DynamicWeightingEmbedding
from ..text.encoders import load_encoder
from .baselines import DistanceMarginFeatures
from .features import NetworkFeatures, PairFeatures, VectorFeatures
from .recommended import RecommendedFeatures

FORMAT = StoredFormat("pair classifier", version=1)
_KINDS = {
    kind.__name__: kind
    for kind in (VectorFeatures, NetworkFeatures, RecommendedFeatures, DistanceMarginFeatures)
}


def write(path: StrPath, features: PairFeatures, svm: dict[str, Any]) -> None:
    """Arrays become tensors. Every other value goes into one tensor of JSON."""
    if type(features) not in _KINDS.values():
        raise TypeError(f"Only the library's features can be saved, not {type(features).__name__}.")
    values = svm | {f"features.{name}": getattr(features, name) for name in features.stored}
    arrays = {key: values.pop(key) for key in [*values] if isinstance(values[key], np.ndarray)}
    if isinstance(features, NetworkFeatures):
        arrays |= {key: to_numpy(part) for key, part in features.embedding.stored_tensors().items()}
    arrays["values"] = np.frombuffer(json.dumps(values, default=np.generic.item).encode(), np.uint8)
    with atomic_path(path) as scratch:
        contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        save_file(contiguous, scratch, FORMAT.metadata(features=type(features).__name__))


def read(path: StrPath, svm: tuple[str, ...], encoder: Any) -> tuple[PairFeatures, dict[str, Any]]:
    """The features, and the values with the names in ``svm``."""
    with FORMAT.open(path, "pt") as (file, header):
        values = json.loads(file.get_tensor("values").numpy().tobytes())

        def value(key: str) -> Any:
            return values[key] if key in values else file.get_tensor(key).numpy()

        features = object.__new__(_KINDS[header["features"]])
        vars(features).update({name: value(f"features.{name}") for name in features.stored})
        if isinstance(features, NetworkFeatures):
            features.embedding = DynamicWeightingEmbedding.from_stored(file)
        settings = {name: value(name) for name in svm}
    if isinstance(features, RecommendedFeatures):
        if encoder is None and features.encoder_name is None:
            raise ValueError(
                f"{path} was fitted with an encoder object, which it does not hold. Pass the same "
                f"one as {option('encoder')}."
            )
        features.encoder = load_encoder(features.encoder_name if encoder is None else encoder)
    return features, settings
