"""A scorer of wide and sparse features, whose time and memory follow the nonzeros."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .._arrays import to_numpy
from .head import Head
from .sparse import SparseMatrix, entry_rows

_ENTRIES_AT_ONCE = 2**22


class TfIdf(nn.Module):
    r"""Weighs counts, and scales each block of columns and then each row to a fixed length.

    .. math:: x' \propto \mathrm{sign}(x) \log(1 + |x| / u) \cdot \mathrm{idf}

    Args:
        widths: The width of each block.
        shares: The length of each block, relative to the others.

    Shapes:
        ``[samples, sum(widths)]`` to the same, as a tensor or a sparse matrix of SciPy.
    """

    def __init__(self, widths: list[int], shares: list[float]) -> None:
        super().__init__()
        self.widths, self.shares = widths, shares
        self.unit, self.idf = (nn.Buffer(torch.ones(sum(widths))) for _ in range(2))
        self._blocks = np.repeat(np.arange(len(widths), dtype=np.int32), widths)

    def forward(self, x: Any) -> Any:
        """Weigh a batch. NaN counts as 0."""
        if sp.issparse(x):
            values = np.empty(x.nnz, dtype=np.float32)
            step = max(1, _ENTRIES_AT_ONCE * x.shape[0] // max(x.nnz, 1))
            for start in range(0, x.shape[0], step):
                ptr = x.indptr[start : start + step + 1]
                own = slice(ptr[0], ptr[-1])
                values[own] = self._entries(np.diff(ptr), x.indices[own], x.data[own])
            return sp.csr_array((values, x.indices, x.indptr), x.shape)
        x = torch.where(x.isnan(), 0, x)
        blocks = (x.sign() * (x.abs() / self.unit).log1p() * self.idf).split(self.widths, -1)
        scaled = [share * F.normalize(own) for share, own in zip(self.shares, blocks, strict=True)]
        return F.normalize(torch.cat(scaled, -1))

    def _entries(self, sizes: np.ndarray, columns: np.ndarray, x: np.ndarray) -> np.ndarray:
        x, count = np.nan_to_num(x.astype(np.float32), copy=False), len(self.widths)
        x = np.copysign(np.log1p(np.abs(x) / to_numpy(self.unit)[columns]), x)
        x *= to_numpy(self.idf)[columns]
        cells = np.repeat(np.arange(len(sizes)) * count, sizes) + self._blocks[columns]
        lengths = np.sqrt(np.bincount(cells, x * x, len(sizes) * count)).reshape(-1, count)
        shares = (lengths > 0) * self.shares
        divisors = lengths * np.linalg.norm(shares, axis=1, keepdims=True)
        return x * (shares / divisors.clip(min=1e-30)).astype(np.float32).ravel()[cells]


class WordScorer(Head):
    r"""Linear machines with sparse weights over :class:`TfIdf`, and their mixture for each label.

    .. math:: z = M (W \, \mathrm{tfidf}(x) + b)

    :class:`~torch_onto.OntologyClassifier` fits it, for words and for wide sparse matrices. It has
    no parameters for an optimizer. Use :meth:`of` to build one.

    Args:
        tfidf: Weighs the input.
        mixture: :math:`M`, ``[labels, machines]``.
        entries: The number of nonzeros in :math:`W`.

    Shapes:
        ``[samples, in_channels]``, as a tensor or a sparse matrix of SciPy, to logits
        ``[samples, labels]``.

    Example:
        >>> eye = sp.eye_array(2, format="csr")
        >>> WordScorer.of(TfIdf([2], [1.0]), eye, np.zeros(2), 3 * eye)(5 * eye).round().tolist()
        [[3.0, 0.0], [0.0, 3.0]]
    """

    takes_sparse = True

    def __init__(self, tfidf: TfIdf, mixture: sp.sparray, entries: int) -> None:
        super().__init__()
        self.tfidf, self.mixture = tfidf, SparseMatrix(mixture)
        self.in_channels, (self.out_channels, machines) = len(tfidf.idf), self.mixture.shape
        self.ptr = nn.Buffer(torch.zeros(self.in_channels + 1, dtype=torch.int32))
        self.machines = nn.Buffer(torch.zeros(entries, dtype=torch.int32))
        self.values, self.offsets = (nn.Buffer(torch.zeros(size)) for size in (entries, machines))

    @classmethod
    def of(cls, tfidf: TfIdf, weight: sp.csr_array, bias: np.ndarray, mixture: sp.sparray) -> Self:
        """Build a scorer from ``weight [in_channels, machines]`` and ``bias [machines]``."""
        scorer = cls(tfidf, mixture, weight.nnz)
        parts = {"ptr": weight.indptr, "machines": weight.indices, "values": weight.data}
        for name, values in (parts | {"offsets": bias}).items():
            scorer.get_buffer(name).copy_(torch.from_numpy(values))
        return scorer

    def to_scipy(self) -> sp.csr_array:
        """The weights, ``[in_channels, machines]``."""
        parts = tuple(map(to_numpy, (self.values, self.machines, self.ptr)))
        return sp.csr_array(parts, (self.in_channels, len(self.offsets)))

    def forward(self, h: Any) -> Tensor:
        """Score every label."""
        self._check_input(h)
        if torch.compiler.is_exporting():
            columns = entry_rows(self.ptr.long(), len(self.values))
            terms = self.tfidf(h).T.index_select(0, columns) * self.values[:, None]
            places = self.machines.long()[:, None].expand_as(terms)
            scores = h.new_zeros(len(self.offsets), h.size(0)).scatter_add(0, places, terms)
        else:  # PyTorch multiplies two sparse matrices on only some platforms.
            x = self.tfidf(sp.csr_array(h if sp.issparse(h) else to_numpy(h)))
            scores = torch.from_numpy((x @ self.to_scipy()).toarray(order="F").T).to(self.offsets)
        return self.mixture(scores + self.offsets[:, None]).T

    def saved_arguments(self) -> dict[str, Any]:
        """Return the arguments with which :func:`~torch_onto.load` builds the scorer again."""
        mixture = self.mixture.to_scipy()
        return {"tfidf": self.tfidf, "mixture": mixture, "entries": len(self.values)}
