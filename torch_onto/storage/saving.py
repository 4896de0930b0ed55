"""A whole model in one safetensors file."""

import warnings
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .._messages import quoted
from ..io import StrPath
from ..io.stored import StoredFormat
from .blueprint import Reader, Writer
from .weights import write_weights

FORMAT = StoredFormat("model", version=3, oldest=2)
MODEL_FILE = "model.safetensors"
"""The model's name in a folder of results."""


def save(model: Any, path: StrPath) -> None:
    """Write a model to one safetensors file, whole or not at all.

    The file holds the weights and how the model is built, with its taxonomy, graphs and label
    features. A ``Predictor`` adds its thresholds and input settings. Nothing is pickled.

    Args:
        model: A module, an ``OntologyClassifier`` or a ``Predictor``.
        path: The file to write.

    Example:
        >>> import tempfile
        >>> from torch_onto import OntologyHead, Taxonomy
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save(OntologyHead(4, Taxonomy(["dog", "cat"])), f"{folder}/head.safetensors")
        ...     load(f"{folder}/head.safetensors").taxonomy.labels
        ['dog', 'cat']
    """
    if isinstance(model, nn.parallel.DistributedDataParallel | nn.DataParallel):
        model = model.module
    writer = Writer()
    plan = writer.describe(getattr(model, "_orig_mod", model))  # Beneath torch.compile.
    if not writer.tensors:
        raise ValueError(f"This {type(model).__name__} has no weights to save. Train it first.")
    metadata = FORMAT.metadata(model=plan, taxonomies=writer.describe_taxonomies())
    write_weights(writer.tensors, path, metadata)


def load(path: StrPath, *own: nn.Module) -> Any:
    """Read what :func:`save` wrote.

    Args:
        path: The file, or a folder that ``torch-onto train`` wrote.
        own: An instance of each class of your own in the model. They are given their weights.

    Returns:
        An object of the type that was saved, on the CPU and in evaluation mode.
    """
    path = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist. Give a saved model, or a finished run.")
    with FORMAT.open(path, "pt") as (file, header):
        try:
            with torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
                reader = Reader(file, header["taxonomies"], own)
                model = reader.build(header["model"])
        except (ValueError, TypeError, IndexError, AttributeError, RuntimeError) as error:
            raise ValueError(f"{path} cannot be loaded. {error}") from None
    if reader.unused:
        names = quoted(type(module).__name__ for module in reader.unused)
        raise ValueError(f"{path} has no place for {names}. Call load without it.")
    return model
