"""A fixed sparse matrix as a module."""

import inspect
from typing import Any

import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_PARTS = [f"{side}{part}" for side in ("", "transposed_") for part in ("columns", "ptr", "weight")]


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
        for name, part in zip(_PARTS, sparse_parts(matrix), strict=True):
            self.register_buffer(name, part)

    @property
    def edge_index(self) -> Tensor:
        """The entries in PyG's direction, from column to row, in the order of ``weight``."""
        rows = torch.repeat_interleave(self.ptr.diff(), output_size=len(self.columns))
        return torch.stack([self.columns, rows])

    def to_scipy(self) -> sp.csr_array:
        parts = (self.weight.double(), self.columns, self.ptr)
        return sp.csr_array(tuple(part.cpu().numpy() for part in parts), shape=self.shape)

    def forward(self, dense: Tensor) -> Tensor:
        matrix = (self.columns, self.ptr, self.weight)
        transposed = (self.transposed_columns, self.transposed_ptr, self.transposed_weight)
        return sparse_product(dense, *matrix, *transposed)

    def extra_repr(self) -> str:
        return f"{self.shape[0]}, {self.shape[1]}, entries={len(self.columns)}"


def sparse_parts(matrix: sp.sparray) -> list[Tensor]:
    """The columns, row pointers and weights of the matrix, and then of its transpose."""
    kinds = (torch.long, torch.long, torch.get_default_dtype())
    return [
        torch.tensor(part, dtype=kind)
        for csr in (matrix.tocsr(), matrix.T.tocsr())
        for part, kind in zip((csr.indices, csr.indptr, csr.data), kinds, strict=True)
    ]


def sparse_product(dense: Tensor, *parts: Tensor) -> Tensor:
    """The matrix of these :func:`sparse_parts`, times ``dense``."""
    columns, ptr, weight = parts[:3]
    table = dense.to(weight.dtype)
    if torch.compiler.is_exporting():
        product = _scattered(table, columns, ptr, weight)
    elif dense.size(1) == 0:
        product = table.sum(0).expand(len(ptr) - 1, 0)
    elif table.requires_grad or torch._C._are_functorch_transforms_active():
        product = _Product.apply(table, *parts)
    else:
        product = _multiply(table, columns, ptr, weight)
    return product.to(dense.dtype)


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


def _scattered(dense: Tensor, columns: Tensor, ptr: Tensor, weight: Tensor) -> Tensor:
    # ONNX has no embedding_bag, and would loop over the rows.
    starts = columns.new_zeros(len(columns) + 1).scatter_add(0, ptr[1:], torch.ones_like(ptr[1:]))
    terms = dense.index_select(0, columns) * weight[:, None]
    rows = starts.cumsum(0)[:-1, None].expand_as(terms)
    return dense.new_zeros(len(ptr) - 1, dense.size(1)).scatter_add(0, rows, terms)
