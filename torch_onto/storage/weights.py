"""Tensors to a safetensors file."""

from safetensors.torch import save_file
from torch import Tensor

from ..io import StrPath, atomic_path


def write_weights(weights: dict[str, Tensor], path: StrPath, metadata: dict[str, str]) -> None:
    """Write the file whole or not at all.

    Tensors that share memory are copied, because safetensors refuses them.
    """
    own, seen = {}, set()
    for name, value in weights.items():
        value = value.detach().cpu().contiguous()
        memory = value.untyped_storage().data_ptr()
        own[name] = value.clone() if memory in seen else value
        seen.add(memory)
    with atomic_path(path) as scratch:
        save_file(own, scratch, metadata)
