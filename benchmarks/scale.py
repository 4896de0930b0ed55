"""The default estimator on synthetic sparse rows, against a tenth as many. It reads no data.

Each row has 20 words, of which 8 come from its leaf's own and 4 from its parent's. Each size runs
in a new process, and predicts as many new rows as it trained on, in chunks.
"""

import resource
import subprocess
import sys

import numpy as np
import scipy.sparse as sp
from timing import arguments, duration, in_new_process, print_header, print_row, ratio, timed

from torch_onto import OntologyClassifier, Taxonomy

# Rows, labels and columns.
SIZES = {
    "smoke": (400, 20, 10_000),
    "default": (200_000, 4000, 20_000),
    "full": (1_000_000, 20_000, 50_000),
}
CHUNK, CHILDREN, WORDS_OF_A_LABEL = 2000, 10, 16


def samples(taxonomy, words, count, columns, rng):
    leaves = rng.choice(taxonomy.leaves, count)
    parents = taxonomy.parent_matrix[leaves].indices
    parts = [
        words[labels[:, None], rng.integers(WORDS_OF_A_LABEL, size=(count, drawn))]
        for labels, drawn in ((leaves, 8), (parents, 4))
    ]
    found = np.hstack([*parts, rng.integers(columns, size=(count, 8), dtype=np.int32)])
    ptr = np.arange(0, found.size + 1, found.shape[1], dtype=np.int32)
    x = sp.csr_array((np.ones(found.size, np.float32), found.ravel(), ptr), (count, columns))
    x.sum_duplicates()
    return x, np.array(taxonomy.labels)[leaves]


def run(rows, labels, columns):
    rng = np.random.default_rng(0)
    taxonomy = Taxonomy.from_edges([(f"n{n // CHILDREN}", f"n{n}") for n in range(1, labels)])
    words = rng.integers(columns, size=(labels, WORDS_OF_A_LABEL), dtype=np.int32)
    model = OntologyClassifier(taxonomy)
    training = timed(model.fit, *samples(taxonomy, words, rows, columns, rng))[1]
    right = predicting = 0
    for start in range(0, rows, CHUNK):
        x, y = samples(taxonomy, words, min(CHUNK, rows - start), columns, rng)
        answers, seconds = timed(model.predict, x)
        right, predicting = right + int((answers == y).sum()), predicting + seconds
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return right / rows, training, predicting, peak * (1 if sys.platform == "darwin" else 1024)


def run_warm(*size):
    run(*SIZES["smoke"])  # So that imports and compilation are not counted.
    return run(*size)


def main(args):
    (most, labels, columns), first = SIZES[args.size], None
    title = f"rows, with {labels:,} labels and {columns:,} columns"
    print_header(title, "accuracy", "training", "predicting", "peak", "times the first row's time")
    for rows in (most // 10, most):
        try:
            accuracy, *times, peak = in_new_process(
                run_warm, rows, labels, columns, limit=args.limit
            )
        except subprocess.TimeoutExpired:
            print_row(f"{rows:,}", f"stopped after {args.limit} s", *[""] * 4)
            return
        first = first or sum(times)
        growth = ratio(sum(times) / first)
        print_row(f"{rows:,}", accuracy, *map(duration, times), f"{peak / 1e9:.1f} GB", growth)


if __name__ == "__main__":
    limit = {"type": int, "metavar": "SECONDS", "help": "stop a size that takes longer"}
    main(arguments(__doc__, limit=limit))
