"""A trained model as a program that needs neither this package nor PyG."""

import copy
import io
import json
import logging
import os
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .._extras import require
from ..io import StrPath, atomic_path
from ..io.files import check_writable, refuse_existing
from ..nn import Classifier, OntologyHead
from ..storage import load
from .predictor import Predictor

_OPSET = 18
_MOST_BYTES_INSIDE = 1.5e9
"""An ONNX file cannot pass 2 GB, so larger weights go to a second file."""


class _Probabilities(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor) -> Tensor:
        return self.model.probabilities(self.model(inputs))


def export(
    model: Any,
    path: StrPath | None = None,
    example: Tensor | None = None,
    *,
    overwrite: bool = True,
) -> Path:
    """Write ONNX (``.onnx``) or a ``torch.export`` program (``.pt2``) that gives probabilities.

    The hierarchy is part of the program, and the batch may have any size. The labels, their names
    and any thresholds are stored with it as JSON: in ONNX's metadata, or as extra files. ONNX
    weights of over 1.5 GB go to a second file, such as ``model.onnx.data``.

    Args:
        model: A ``Predictor``, an ``OntologyClassifier``, a ``Classifier``, a head, or the path
            of a saved one.
        path: The file to write. For a saved model it is by default ``model.onnx`` beside it.
        example: A batch of inputs. Only a ``Classifier`` or a ``Sequential`` needs one.
        overwrite: Whether to replace a file that exists.

    Returns:
        The path that was written.
    """
    if isinstance(model, str | os.PathLike):
        saved, model = Path(model), load(model)
        path = path or (saved / "model.onnx" if saved.is_dir() else saved.with_suffix(".onnx"))
    if path is None or (suffix := Path(path).suffix.lower()) not in (".onnx", ".pt2"):
        raise ValueError(f'{path}: the suffix must be ".onnx" or ".pt2".')
    path = Path(path)
    refuse_existing([] if overwrite else [path])
    check_writable(path)
    if suffix == ".onnx":
        require("onnxscript", "ONNX", package='"torch-onto[onnx]"')
    if hasattr(model, "model_"):
        model = Predictor.of(model)
    classifier, width = _as_classifier(model)
    program: nn.Module = _Probabilities(copy.deepcopy(classifier).cpu())
    varying = 1
    if isinstance(model, Predictor) and model.inputs is not None:
        program, example, varying = model.inputs.exported(
            program, multi_label=model.head.multi_label
        )
    elif example is None and width is None:
        raise ValueError("The model's input size is unknown. Pass example=, a batch of inputs.")
    elif example is None:
        example = torch.zeros(2, width or 0)
    example = torch.cat([example[:1].cpu()] * 2)  # A size of 1 would be fixed.
    sizes = (dict.fromkeys(range(varying), torch.export.Dim.AUTO),)
    metadata = {key: json.dumps(value) for key, value in _metadata(model, classifier).items()}

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        exported = torch.export.export(program.eval(), (example,), dynamic_shapes=sizes)
        (_write_program if suffix == ".pt2" else _write_onnx)(exported, path, metadata)
    return path


def _write_program(exported: Any, path: Path, metadata: dict[str, str]) -> None:
    exported.example_inputs = None  # They would be stored as a pickle.
    content = io.BytesIO()  # PyTorch's own writer aborts the process when the disk is full.
    torch.export.save(exported, content, extra_files=metadata)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def _write_onnx(exported: Any, path: Path, metadata: dict[str, str]) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It lists operators it will not need.
    names = {"input_names": ["inputs"], "output_names": ["probabilities"]}
    onnx: Any = torch.onnx.export(exported, opset_version=_OPSET, verbose=False, **names)  # type: ignore[arg-type]
    onnx.model.metadata_props.update(metadata)
    for node in onnx.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
    size = sum(value.const_value.nbytes for value in onnx.model.graph.initializers.values())
    with atomic_path(path, outdated=[f"{path.name}.data"] if path.exists() else []) as scratch:
        onnx.save(scratch, external_data=size > _MOST_BYTES_INSIDE)


def _as_classifier(model: Any) -> tuple[Classifier, int | None]:
    """The model, and the width of its input where that is known."""
    if isinstance(model, Predictor):
        return model.model, None
    if isinstance(model, Classifier):
        return model, None
    if isinstance(model, nn.Sequential):
        return Classifier(model[:-1], model[-1]), None
    if isinstance(model, nn.Module):
        return Classifier(nn.Identity(), model), getattr(model, "in_channels", None)
    raise TypeError(f"export takes a trained model, but this is a {type(model).__name__}.")


def _metadata(model: Any, classifier: Classifier) -> dict[str, Any]:
    head, metadata = classifier.head, {}
    if isinstance(head, OntologyHead):
        metadata = {"labels": head.taxonomy.labels, "names": head.taxonomy.names}
    if (thresholds := getattr(model, "thresholds", None)) is not None:
        metadata["thresholds"] = thresholds.values.clip(max=2).tolist()  # JSON has no infinity.
    kind = getattr(model, "inputs", None)
    return metadata | (kind.metadata() if kind else {})
