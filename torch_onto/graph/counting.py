"""How often labels occur together."""

import os
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import distributed

from .targets import Labels, present_batches

# Samples are held up to this many entries, since they are far smaller than their pairs.
_MAX_HELD_ENTRIES = 2**24
_PAIRS_PER_PART = 2**22


def count_cooccurrence(
    y: Any, *, labels: Labels | None = None, sharded: bool = False
) -> sp.csr_array:
    """Count exactly the samples that have both label i and label j.

    The diagonal holds each label's own count. An unknown target (-1 or NaN) is not counted.

    Args:
        y: ``[samples, labels]`` as a tensor, array, data frame or sparse matrix; or each sample's
            label names; or an iterable of batches of any of these.
        labels: The columns. Needed for names; a :class:`Taxonomy` also adds their ancestors.
        sharded: Each process of ``torch.distributed`` passes its own samples, and all get the sum.

    Returns:
        An integer CSR array ``[labels, labels]``.

    Example:
        >>> count_cooccurrence([[1, 1], [0, 1]]).toarray()
        array([[1, 1],
               [1, 2]])
    """
    counts = sp.csr_array(reduce(add, counts_in_parts(y, labels)))
    return _summed_over_processes(counts) if sharded else counts


def counts_in_parts(y: Any, labels: Labels | None) -> Iterator[Any]:
    """Square matrices that add up to the counts, each with some labels' columns complete.

    A column is all that its conditional probabilities need, so a graph can drop the rare pairs of
    one part before the next is counted.
    """
    held: list[sp.csr_array] = []
    earlier, entries = None, 0
    for present in present_batches(y, labels):
        if entries >= _MAX_HELD_ENTRIES:
            earlier, held, entries = reduce(add, _row_parts(held, earlier)), [], 0
        held.append(present)
        entries += present.nnz + present.shape[0]
    if not held:
        raise ValueError("There are no samples to count. Was the iterator already used up?")
    for part in _row_parts(held, earlier):
        yield part.T


def _summed_over_processes(counts: sp.csr_array) -> sp.csr_array:
    if not (distributed.is_available() and distributed.is_initialized()):
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise ValueError("sharded=True needs the process group. Call init_process_group first.")
        return counts
    entries = counts.tocoo()
    device = "cuda" if distributed.get_backend() == "nccl" else "cpu"
    own = torch.tensor(np.array([entries.data, *entries.coords]), device=device)
    longest = torch.tensor(own.size(1), device=device)
    distributed.all_reduce(longest, distributed.ReduceOp.MAX)
    own = torch.nn.functional.pad(own, (0, int(longest) - own.size(1)))  # With counts of 0.
    parts = [torch.empty_like(own) for _ in range(distributed.get_world_size())]
    distributed.all_gather(parts, own)
    values, rows, columns = torch.cat(parts, 1).cpu().numpy()
    total = sp.csr_array((values, (rows, columns)), shape=counts.shape)
    total.eliminate_zeros()
    return total


def _row_parts(batches: list[sp.csr_array], earlier: sp.csr_array | None) -> Iterator[sp.csr_array]:
    present = sp.vstack(batches, format="csr", dtype=np.int64)
    width = present.shape[1]
    by_label = present.T.tocsr()
    most_pairs = np.minimum(by_label @ np.diff(present.indptr), width).cumsum()
    cuts = np.flatnonzero(np.diff(most_pairs // _PAIRS_PER_PART)) + 1
    for start, stop in pairwise([0, *cuts, width]):
        rows = by_label[start:stop] @ present
        rows = rows if earlier is None else rows + earlier[start:stop]
        ptr = np.pad(rows.indptr, (start, width - stop), mode="edge")
        yield sp.csr_array((rows.data, rows.indices, ptr), shape=(width, width))
