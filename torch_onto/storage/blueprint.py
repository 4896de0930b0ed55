"""An object as JSON and tensors, and back. Only listed classes are ever built."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from .._pyg import is_pyg_convolution, pyg_layers
from ..io.stored import pack_strings, unpack_strings
from ..taxonomy import Taxonomy
from .classes import LEARNED, arguments, stored_class, stored_name


class Writer:
    """``describe`` gives the JSON, and gathers ``tensors`` and taxonomies on the way."""

    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._taxonomies: dict[tuple[Taxonomy, tuple[str, ...]], int] = {}

    def describe_taxonomies(self) -> list[Any]:
        """Those that ``describe`` met. As tensors, they read many times faster than as JSON."""
        return self.describe([_taxonomy_fields(taxonomy) for taxonomy, _ in self._taxonomies])

    def describe(self, value: Any, *, in_module: bool = False) -> Any:
        def inner(part: Any) -> Any:
            return self.describe(part, in_module=in_module)

        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, nn.Module) and not in_module:
            return {"weights": self._weights(value), "of": self.describe(value, in_module=True)}
        if isinstance(value, list | nn.ModuleList):
            return list(map(inner, value))
        if isinstance(value, tuple):
            return {"tuple": list(map(inner, value))}
        if isinstance(value, dict):
            return {"dict": {key: inner(part) for key, part in value.items()}}
        if isinstance(value, Taxonomy):
            key = (value, tuple(value.descriptions))  # Equality ignores the descriptions.
            return {"taxonomy": self._taxonomies.setdefault(key, len(self._taxonomies))}
        if isinstance(value, Tensor):
            return {"tensor": self._stored(value)}
        if isinstance(value, np.ndarray):
            is_text = value.dtype.kind in "OU"
            return {"array": value.tolist() if is_text else inner(torch.tensor(value))}
        if sp.issparse(value):
            return {"csr": inner((value.data, value.indices, value.indptr)), "shape": value.shape}
        if type(value) is nn.Sequential:
            return {"sequential": {key: inner(part) for key, part in value._modules.items()}}
        if is_pyg_convolution(value):
            bound = partial(value)
            return {"convolution": bound.func.__name__, "keywords": self.describe(bound.keywords)}
        return self._object(value, inner)

    def _object(self, value: Any, inner: Callable[[Any], Any]) -> dict[str, Any]:
        name = stored_name(type(value))
        given = arguments(value) if name else None
        if name is None or given is None:
            if isinstance(value, nn.Module):
                return {"own": type(value).__name__}
            raise TypeError(
                f"A {type(value).__name__} cannot be saved. Save a module, an OntologyClassifier "
                "or a Predictor, and give activations as modules."
            )
        learned = {key: getattr(value, key) for key in LEARNED.get(name, []) if hasattr(value, key)}
        return {"class": name, "arguments": inner(given), "learned": inner(learned)}

    def _weights(self, module: nn.Module) -> str:
        state, prefix = module.state_dict(), f"{len(self.tensors)}/"
        if any(map(nn.parameter.is_lazy, state.values())):
            raise ValueError("A layer's size is not known yet. Call the model on an input first.")
        self.tensors |= {prefix + key: tensor for key, tensor in state.items()}
        return prefix

    def _stored(self, tensor: Tensor) -> str:
        name = str(len(self.tensors))
        self.tensors[name] = tensor
        return name


class Reader:
    """Builds what a :class:`Writer` described. ``own`` are the caller's modules, for it to fill."""

    def __init__(self, file: Any, taxonomies: list[Any], own: Sequence[nn.Module]) -> None:
        self._file, self.unused = file, list(own)
        self._taxonomies = [_taxonomy(**self.build(plan)) for plan in taxonomies]

    def build(self, plan: Any) -> Any:
        match plan:
            case list():
                return list(map(self.build, plan))
            case {"tuple": parts}:
                return tuple(self.build(parts))
            case {"dict": parts}:
                return {key: self.build(part) for key, part in parts.items()}
            case {"taxonomy": index}:
                return self._taxonomies[index]
            case {"tensor": name}:
                return self._file.get_tensor(name).clone()
            case {"array": list(texts)}:
                return np.array(texts, dtype=object)
            case {"array": tensor}:
                return self.build(tensor).numpy()
            case {"csr": parts, "shape": shape}:
                return sp.csr_array(self.build(parts), shape=shape)
            case {"sequential": parts}:
                return nn.Sequential(OrderedDict(self.build({"dict": parts})))
            case {"weights": prefix, "of": module}:
                return self._filled(self.build(module), prefix)
            case {"convolution": name, "keywords": keywords}:
                conv = partial(getattr(pyg_layers().conv, name), **self.build(keywords))
                if not is_pyg_convolution(conv):
                    raise ValueError(f'It names "{name}", which is not a convolution of PyG.')
                return conv
            case {"own": name}:
                return self._own(name)
            case {"class": name, "arguments": given, "learned": learned}:
                kind, given, attributes = stored_class(name), self.build(given), self.build(learned)
                value = kind(**_upgraded(name, given))
                for key in attributes.keys() & LEARNED.get(name, []):
                    setattr(value, key, attributes[key])
                return value
        return plan

    def _filled(self, module: nn.Module, prefix: str) -> nn.Module:
        keys = [key for key in self._file.keys() if key.startswith(prefix)]  # noqa: SIM118
        state = {key.removeprefix(prefix): self._file.get_tensor(key) for key in keys}
        kinds = {tensor.dtype for tensor in state.values() if tensor.is_floating_point()}
        if len(kinds) == 1:
            module.to(kinds.pop())
        module.load_state_dict(state)
        return module.eval()

    def _own(self, name: str) -> nn.Module:
        for module in self.unused:
            if type(module).__name__ == name:
                self.unused.remove(module)
                return module
        raise ValueError(
            f"It has the weights of a {name}, whose code a file cannot hold. Pass a new one: "
            f"load(path, {name}(...))."
        )


def _upgraded(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that build today what they built in format version 2."""
    if name == "OntologyHead" and "likelihood" not in given:
        # None was no shrinkage, and 0 still shrank the labels that had no example.
        return given | {"pooling": {None: 0, 0: 1e-9}.get(given["pooling"], given["pooling"])}
    return given


def _taxonomy_fields(taxonomy: Taxonomy) -> dict[str, Any]:
    labels, names = taxonomy.labels, taxonomy.names
    descriptions = taxonomy.descriptions
    return {
        "labels": pack_strings(labels),
        "names": None if names == labels else pack_strings(names),
        "edge_index": taxonomy.edge_index,
        "multi_parent": taxonomy.multi_parent,
        "descriptions": pack_strings(descriptions) if any(descriptions) else None,
    }


def _taxonomy(
    labels: Any, names: Any, edge_index: np.ndarray, multi_parent: Any, descriptions: Any = None
) -> Taxonomy:
    labels, names = unpack_strings(labels), None if names is None else unpack_strings(names)
    edges = zip(*np.array(labels, dtype=object)[edge_index].tolist(), strict=True)
    descriptions = None if descriptions is None else unpack_strings(descriptions)
    return Taxonomy(labels, edges, names, multi_parent, descriptions)
