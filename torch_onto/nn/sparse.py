"""A fixed sparse matrix as a module."""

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
        for side, csr in (("", matrix.tocsr()), ("transposed_", matrix.T.tocsr())):
            weight = torch.tensor(csr.data, dtype=torch.get_default_dtype())
            self.register_buffer(f"{side}columns", torch.tensor(csr.indices, dtype=torch.long))
            self.register_buffer(f"{side}ptr", torch.tensor(csr.indptr, dtype=torch.long))
            self.register_buffer(f"{side}weight", weight)

    @property
    def edge_index(self) -> Tensor:
        """The entries in PyG's direction, from column to row, in the order of ``weight``."""
        rows = torch.repeat_interleave(self.ptr.diff(), output_size=len(self.columns))
        return torch.stack([self.columns, rows])

    def to_scipy(self) -> sp.csr_array:
        parts = (self.weight.cpu().double(), self.columns.cpu(), self.ptr.cpu())
        return sp.csr_array(tuple(part.numpy() for part in parts), shape=self.shape)

    def forward(self, dense: Tensor) -> Tensor:
        parts = [self.columns, self.ptr, self.weight]
        if torch.is_grad_enabled():
            parts += [self.transposed_columns, self.transposed_ptr, self.transposed_weight]
        # A matrix that is no module's child, as ParentPooling's is not, may be on another device.
        parts = [part.to(dense.device) for part in parts]
        table = dense.to(parts[2].dtype)
        if torch.compiler.is_exporting():
            return _scattered(table, *parts[:3]).to(dense.dtype)
        if dense.size(1) == 0:
            return dense.sum(0).expand(self.shape[0], 0)
        return _product(table, *parts).to(dense.dtype)

    def extra_repr(self) -> str:
        return f"{self.shape[0]}, {self.shape[1]}, entries={len(self.columns)}"


def _product(dense: Tensor, *parts: Tensor) -> Tensor:
    # embedding_bag's own gradient is slow, and has no gradient itself.
    return (_Product.apply if torch.is_grad_enabled() else _multiply)(dense, *parts)


def _multiply(dense: Tensor, columns: Tensor, ptr: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
    table = dense.contiguous()
    return F.embedding_bag(
        columns, table, ptr, mode="sum", per_sample_weights=weight, include_last_offset=True
    )


class _Product(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(dense: Tensor, columns: Tensor, ptr: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        return _multiply(dense.detach(), columns, ptr, weight)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        matrix, transposed = ctx.saved_tensors[:3], ctx.saved_tensors[3:]
        return _product(grad, *transposed, *matrix), *[None] * 6


def entry_rows(ptr: Tensor, entries: int) -> Tensor:
    """The row of each entry of a CSR matrix, by operators that ONNX has."""
    starts = ptr.new_zeros(entries + 1).scatter_add(0, ptr[1:], torch.ones_like(ptr[1:]))
    return starts.cumsum(0)[:-1]


def _scattered(dense: Tensor, columns: Tensor, ptr: Tensor, weight: Tensor) -> Tensor:
    # ONNX has no embedding_bag, and would loop over the rows.
    terms = dense.index_select(0, columns) * weight[:, None]
    rows = entry_rows(ptr, len(columns))[:, None].expand_as(terms)
    return dense.new_zeros(len(ptr) - 1, dense.size(1)).scatter_add(0, rows, terms)
