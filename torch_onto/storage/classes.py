"""The classes that a saved file may name, and the arguments that build each again."""

import importlib
import inspect
from typing import Any

from torch import nn

from .. import nn as layers

# Stored names never change, wherever a class moves. All that torch_onto.nn exports is listed too.
HOMES = {
    "AudioInputs": "pipeline.kinds.audio",
    "Calibration": "pipeline.calibration",
    "Examples": "pipeline.nearness",
    "Framing": "io.images",
    "ImageInputs": "pipeline.kinds.image",
    "ColumnEncoder": "train.columns",
    "ColumnInputs": "pipeline.kinds.columns",
    "JoinedHeads": "nn.scorers",
    "LabelForm": "samples.form",
    "LabelGraph": "graph.label_graph",
    "LogMel": "audio.log_mel",
    "OntologyClassifier": "train.estimator",
    "Predictor": "pipeline.predictor",
    "SideBySide": "nn.backbones.tabular",
    "SpectrogramAugment": "audio.augment",
    "Standardize": "nn.backbones.tabular",
    "TableInputs": "pipeline.kinds.table",
    "TargetForm": "train.estimator.targets",
    "TextInputs": "pipeline.kinds.text",
    "TfIdf": "nn.word_scorer",
    "Thresholds": "metrics.thresholds",
    "Waveform": "audio.log_mel",
    "WordCounter": "text.counts",
}
_REPLACED = {"ByteDropout": nn.Dropout, "Linear": nn.Linear}
"""Release 0.3.0 had subclasses of its own."""
LEARNED = {
    "DynamicWeightingEmbedding": ["vocabulary"],
    "OntologyClassifier": [
        "model_",
        "shape_",
        "one_label_",
        "n_features_in_",
        "feature_names_in_",
        "form_",
        "ignored_features_",
        "encoder_",
        "added_",
    ],
}
"""Attributes that are set after construction."""


def stored_name(kind: type) -> str | None:
    """The name of one of our classes or of PyTorch's layers, but not of a subclass."""
    names = (f"torch.nn.{kind.__name__}", kind.__name__)
    return next((name for name in names if _find(name) is kind), None)


def stored_class(name: str) -> type:
    if (kind := _find(name)) is None:
        raise ValueError(f'It names the class "{name}", which this release lacks. Upgrade it.')
    return kind


def _find(name: str) -> type | None:
    if name in HOMES:
        return getattr(importlib.import_module(f"..{HOMES[name]}", __package__), name)
    if name in _REPLACED:
        return _REPLACED[name]
    short = name.removeprefix("torch.nn.")
    kind = getattr(layers if short == name else nn, short, None)
    return kind if isinstance(kind, type) and issubclass(kind, nn.Module) else None


def arguments(value: Any) -> dict[str, Any] | None:
    """The keyword arguments that build ``value``, or ``None`` if its attributes do not say."""
    if hasattr(value, "saved_arguments"):
        return value.saved_arguments()
    name = type(value).__name__
    special = _SPECIAL[name](value) if name in _SPECIAL else {}
    parameters = inspect.signature(type(value)).parameters
    keys = [key for key in parameters if key not in _PLACEMENT]
    if isinstance(value, nn.Module) and {"args", "kwargs"} & set(keys):
        is_plain = type(value).__init__ is nn.Module.__init__
        return {} if is_plain or name == "Identity" else None
    if not all(key in special or hasattr(value, key) for key in keys):
        return None
    found = {key: special[key] if key in special else getattr(value, key) for key in keys}
    if "bias" in found and not isinstance(found["bias"], bool):
        found["bias"] = found["bias"] is not None
    if type(value).__module__.startswith("torch."):  # An older PyTorch lacks the newer arguments.
        return {key: own for key, own in found.items() if own is not parameters[key].default}
    return found


_PLACEMENT = ("device", "dtype", "_weight", "_freeze")
_SPECIAL: dict[str, Any] = {
    "Cnn9Lstm": lambda cnn: {"bands": cnn.standardize.num_features},
    "ImageEncoder": lambda _: {"model": None},
    "LabelGraph": lambda graph: {"matrix": graph.to_scipy()},
    "LightCnn": lambda cnn: {"dropout": cnn.dropout.p},
    "PretrainedEncoder": lambda _: {"model": None},
}
