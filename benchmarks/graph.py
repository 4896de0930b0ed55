"""Building a co-occurrence graph: peak memory at a large size, and time against dense NumPy.

The targets are synthetic: 8 draws for each sample, from labels with Zipf frequencies.
"""

import sys
import time

import numpy as np
import scipy.sparse as sp
from timing import Python, duration, print_header, print_row, race, race_header, run_once

from torch_onto import LabelGraph

DRAWS = 8
LARGE = {"Zipf": (1.0, False), "Zipf, in batches": (1.0, True), "uniform": (0.0, False)}


def targets(samples, labels, exponent=1.0, seed=0):
    frequency = np.arange(1, labels + 1) ** -exponent
    rng = np.random.default_rng(seed)
    columns = rng.choice(labels, samples * DRAWS, p=frequency / frequency.sum())
    ptr = np.arange(0, len(columns) + 1, DRAWS)
    y = sp.csr_array((np.ones(len(columns), dtype=bool), columns, ptr), shape=(samples, labels))
    y.sum_duplicates()
    return y


def dense_equations(y, tau=0.2, p=0.2):
    counts = (y.T @ y).astype(float)
    neighbours = (counts / np.maximum(counts.diagonal(), 1) >= tau).astype(np.float32)
    np.fill_diagonal(neighbours, 0)
    matrix = p * neighbours / np.maximum(neighbours.sum(1, keepdims=True), 1)
    np.fill_diagonal(matrix, 1 - p)
    scale = matrix.sum(1) ** -0.5
    return scale[:, None] * matrix * scale


def build_large(name):
    exponent, streamed = LARGE[name]
    y = targets(1_000_000, 100_000, exponent)
    batches = (y[start : start + 1000] for start in range(0, y.shape[0], 1000))
    start = time.perf_counter()
    graph = LabelGraph.from_cooccurrence(batches if streamed else y)
    print(graph.num_edges, time.perf_counter() - start)


def against_dense(samples, labels):
    y = targets(samples, labels).toarray().astype(np.float32)
    np.testing.assert_allclose(LabelGraph.from_cooccurrence(y).to_dense(), dense_equations(y), 1e-4)
    name = f"{samples:,} x {labels:,}"
    race(name, lambda: LabelGraph.from_cooccurrence(y), lambda: dense_equations(y))


def main():
    print_header("1,000,000 x 100,000", "edges", "time", "peak of the whole process")
    for name in LARGE:
        printed, _, peak = run_once(Python(__file__, "--large", name))
        edges, seconds = printed.split()
        print_row(name, f"{int(edges):,}", duration(float(seconds)), peak)
    race_header("dense samples x labels", "LabelGraph", "dense NumPy")
    for size in [(2351, 23), (80_000, 80), (20_000, 527), (10_000, 4125)]:
        against_dense(*size)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--large"]:
        build_large(sys.argv[2])
    else:
        main()
