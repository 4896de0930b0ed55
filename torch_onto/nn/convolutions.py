"""Building a head's PyG convolutions, and noticing when a user has changed or hooked them."""

import inspect
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from .._pyg import pyg_layers, quiet_pyg

type ConvFactory = Callable[..., nn.Module]

# A LabelGraph is normalized and has its self-loops, and attention heads must keep the width.
_SWITCHED_OFF = ("normalize", "add_self_loops", "concat")


def build_conv(conv: ConvFactory | None, in_channels: int, out_channels: int) -> nn.Module:
    with quiet_pyg():
        if conv is None:
            return pyg_layers().GCNConv(in_channels, out_channels, normalize=False, bias=False)
        chosen = getattr(conv, "keywords", {})  # Those of a functools.partial.
        takes = inspect.signature(conv).parameters
        off = [name for name in _SWITCHED_OFF if name in takes and name not in chosen]
        return conv(in_channels, out_channels, **dict.fromkeys(off, False))


def run_conv(conv: nn.Module, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
    if "edge_weight" in inspect.signature(conv.forward).parameters:
        return conv(x, edge_index, edge_weight=edge_weight)
    return conv(x, edge_index)


def _hooks_of(register: Callable[..., Any]) -> dict[int, Any]:
    """The live table that ``register`` adds to. PyTorch shows it only through a hook's handle."""
    with register(lambda *_: None) as handle:
        return handle.hooks_dict_ref()


_GLOBAL_HOOKS = [
    _hooks_of(register_module_forward_hook),
    _hooks_of(register_module_forward_pre_hook),
]


class BuiltLayers:
    """Remembers the layers that a head built, with their submodules and their tables of hooks."""

    def __init__(self, convs: nn.ModuleList) -> None:
        self._modules = [(module, type(module)) for module in convs.modules()]
        self._hooks = [
            _hooks_of(getattr(module, name))
            for module in convs.modules()
            for name in dir(module)
            if name.startswith("register_") and ("forward" in name or "full_backward" in name)
        ]

    def are(self, convs: nn.ModuleList) -> bool:
        """Whether nothing in ``convs`` was replaced, added or parametrized."""
        found = list(convs.modules())
        return len(found) == len(self._modules) and all(
            module is built and type(module) is kind
            for module, (built, kind) in zip(found, self._modules, strict=True)
        )

    def are_plain(self, convs: Any) -> bool:
        """Whether each ``GCNConv`` computes just ``A X W``, and nothing is watching it do so."""
        return (
            not any([*self._hooks, *_GLOBAL_HOOKS])
            and self.are(convs)
            and not any("forward" in vars(module) for module, _ in self._modules)
            and all(
                conv.bias is None
                and conv.flow == "source_to_target"
                and not (conv.normalize or conv.explain)
                for conv in convs
            )
        )
