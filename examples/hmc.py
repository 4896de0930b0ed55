"""OntologyClassifier on five hierarchical multi-label benchmarks.

Published for C-HMCNN (Giunchiglia and Lukasiewicz, 2020), in micro average precision: 0.255, 0.413,
0.756, 0.956 and 0.758, in the order below. docs/results.md has what this script measures.

    python examples/hmc.py --root DIR                         # the default estimator, 5 seeds
    python examples/hmc.py --root DIR --compare [--share 0.1] # against a linear head and controls
"""

import argparse
import time
from pathlib import Path

import numpy as np

from torch_onto import OntologyClassifier, compare, read_arff
from torch_onto.metrics import average_precision
from torch_onto.train import Results

SETS = {  # The files to train on, and last the one to test on.
    "cellcycle_FUN": ["cellcycle_FUN.train", "cellcycle_FUN.valid", "cellcycle_FUN.test"],
    "cellcycle_GO": ["cellcycle_GO.train", "cellcycle_GO.valid", "cellcycle_GO.test"],
    "Enron": ["Enron_corr_trainvalid", "Enron_corr_test"],
    "ImCLEF07A": ["ImCLEF07A_Train", "ImCLEF07A_Test"],
    "Diatoms": ["Diatoms_train", "Diatoms_test"],
}
# C-HMCNN scores every label but these. That includes Enron's "1", which every sample has.
UNSCORED = ["root", "GO0003674", "GO0005575", "GO0008150"]
COLUMNS = {
    "published": "micro AP, as C-HMCNN",
    "micro": "micro AP",
    "macro": "macro AP",
    "contradictions": "children above a parent",
    "seconds": "seconds to fit",
}


def read_set(root: Path, name: str):
    """All the rows' features and targets, the taxonomy, and which rows are for testing."""
    first, *others = (root / f"{stem}.arff.gz" for stem in SETS[name])
    parts = [read_arff(first)]
    parts += [read_arff(path, parts[0].taxonomy) for path in others]
    x, y = np.vstack([part.x for part in parts]), np.vstack([part.y for part in parts])
    return x, y, parts[0].taxonomy, np.arange(len(x)) >= len(x) - len(parts[-1].x)


def scores_of(probabilities, y, taxonomy) -> dict[str, float]:
    kept = ~np.isin(taxonomy.labels, UNSCORED)
    published = average_precision(probabilities[:, kept], y[:, kept], keep_always_true=True)
    score = average_precision(probabilities, y)
    parents, children = taxonomy.edge_index
    return {
        "published": published.micro,
        "micro": score.micro,
        "macro": score.macro,
        "contradictions": int((probabilities[:, children] > probabilities[:, parents]).sum()),
    }


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--root", metavar="DIR", type=Path, required=True, help="the folder of .arff.gz files")
    add("--sets", nargs="+", choices=SETS, default=list(SETS))
    add("--seeds", metavar="N", type=int, nargs="+", default=range(5))
    add("--epochs", metavar="N", type=int, help="by default chosen from the data's size")
    add("--compare", action="store_true", help="run compare in place of the estimator")
    add("--share", metavar="P", type=float, default=1.0, help="compare on this much training data")
    args = parser.parse_args(argv)

    results = Results()
    for name in args.sets:
        x, y, taxonomy, test = read_set(args.root, name)
        if args.compare:
            options = {"seeds": args.seeds, "share": args.share, "epochs": args.epochs}
            print(f"{name}\n{compare(x, y, taxonomy, test=test, **options)}\n", flush=True)
            continue
        for seed in args.seeds:
            start = time.perf_counter()
            model = OntologyClassifier(taxonomy, epochs=args.epochs, random_state=seed)
            model.fit(x[~test], y[~test])
            seconds = time.perf_counter() - start
            figures = scores_of(model.predict_proba(x[test]), y[test], taxonomy)
            results.add(name, figures | {"seconds": seconds})
            run = f"{name}, seed {seed}, {model.shape_}"
            print(f"{run}: {figures['published']:.4f} in {seconds:.0f} s", flush=True)
    if results.runs:
        print(results.table(COLUMNS))


if __name__ == "__main__":
    main()
