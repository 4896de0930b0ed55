"""A fixed sparse matrix as a module."""

import inspect
from typing import Any

import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class SparseMatrix(nn.Module):
    """Multiplies ``[columns, channels]`` by a constant ``[rows, columns]`` matrix.

    It holds plain index and weight buffers, because sparse tensors break ``deepcopy``,
    safetensors and compilation. The transpose is stored too, so that the backward pass is a
    gather rather than a scatter.
    """

    columns: Tensor
    ptr: Tensor
    weight: Tensor
    transposed_columns: Tensor
    transposed_ptr: Tensor
    transposed_weight: Tensor

    def __init__(self, matrix: sp.sparray) -> None:
        super().__init__()
        self.shape = tuple(map(int, matrix.shape))
        for prefix, csr in (("", matrix.tocsr()), ("transposed_", matrix.T.tocsr())):
            weight = torch.tensor(csr.data, dtype=torch.get_default_dtype())
            self.register_buffer(f"{prefix}columns", torch.tensor(csr.indices, dtype=torch.long))
            self.register_buffer(f"{prefix}ptr", torch.tensor(csr.indptr, dtype=torch.long))
            self.register_buffer(f"{prefix}weight", weight)

    @property
    def edge_index(self) -> Tensor:
        """The entries in PyG's direction, from column to row, in the order of ``weight``."""
        rows = torch.repeat_interleave(self.ptr.diff(), output_size=len(self.columns))
        return torch.stack([self.columns, rows])

    def forward(self, dense: Tensor) -> Tensor:
        if dense.size(1) == 0:
            return dense.sum(0).expand(self.shape[0], 0)
        matrix = (self.columns, self.ptr, self.weight)
        transposed = (self.transposed_columns, self.transposed_ptr, self.transposed_weight)
        return _Product.apply(dense.to(self.weight.dtype), *matrix, *transposed).to(dense.dtype)

    def extra_repr(self) -> str:
        return f"{self.shape[0]}, {self.shape[1]}, entries={len(self.columns)}"


class _Product(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(dense: Tensor, columns: Tensor, ptr: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        return _multiply(dense, columns, ptr, weight)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        matrix, transposed = ctx.saved_tensors[:3], ctx.saved_tensors[3:]
        if torch.is_grad_enabled():  # embedding_bag's own gradient has no gradient.
            return _Product.apply(grad, *transposed, *matrix), *[None] * 6
        return _multiply(grad, *transposed), *[None] * 6


# Function.apply inspects this on every call, which costs as much as a small product.
_Product.forward.__signature__ = inspect.signature(_Product.forward)  # type: ignore[attr-defined]


def _multiply(dense: Tensor, columns: Tensor, ptr: Tensor, weight: Tensor) -> Tensor:
    # Detached, it skips the bookkeeping for a backward pass of its own.
    table = dense.detach().contiguous()
    return F.embedding_bag(
        columns, table, ptr, mode="sum", per_sample_weights=weight, include_last_offset=True
    )
