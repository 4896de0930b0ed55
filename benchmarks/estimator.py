"""The default estimator: its fit against an earlier release's, and its answers against hiclass's.

To get release 0.3.0: mkdir old && git archive 03e4dab torch_onto | tar -x -C old
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from hiclass import LocalClassifierPerParentNode
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import (
    CORES,
    arguments,
    duration,
    in_new_process,
    print_header,
    print_row,
    race,
    ratio,
    timed,
)

from torch_onto import OntologyClassifier
from torch_onto.metrics import hierarchical_f1

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from hmc import SETS, read_set, scores_of

NAMES = {"smoke": ["ImCLEF07A"], "default": ["cellcycle_FUN", "Enron"], "full": list(SETS)}
QUICK = {"members": 1, "epochs": 1, "shape": "exact", "pooling": 0}


def fitted(taxonomy, x, y, size):
    """The model and its seconds. A tiny fit goes first, so that imports are not counted."""
    OntologyClassifier(taxonomy, **QUICK).fit(x[::50], y[::50])
    return timed(OntologyClassifier(taxonomy, **QUICK if size == "smoke" else {}).fit, x, y)


def score_and_seconds(root, name, size):
    x, y, taxonomy, test = read_set(Path(root), name)
    model, seconds = fitted(taxonomy, x[~test], y[~test], size)
    return float(scores_of(model.predict_proba(x[test]), y[test], taxonomy)["published"]), seconds


def against_release(root, release, size):
    if not (release / "torch_onto").is_dir():
        sys.exit(f"--release must be a folder that holds torch_onto/, but is {release}.")
    print_header("default fit", "micro AP", "the release's", "time", "the release's", "ratio")
    for name in NAMES[size]:
        job = partial(in_new_process, score_and_seconds, str(root.resolve()), name, size)
        (score, own), (former, other) = job(), job(library=release)
        print_row(name, score, former, duration(own), duration(other), ratio(other / own))


def against_hiclass(root, size):
    x, y, taxonomy, test = read_set(root, "Diatoms")
    train = np.flatnonzero(~test)[:: 20 if size == "smoke" else 1]
    labels = np.ravel(taxonomy.decode(y[train]))
    paths = [[*reversed(taxonomy.ancestors(label)), label] for label in labels.tolist()]
    paths = np.array([path + [""] * (len(taxonomy.levels) - len(path)) for path in paths])
    model, own = fitted(taxonomy, x[train], labels, size)
    local = LocalClassifierPerParentNode(LogisticRegression(max_iter=1000), n_jobs=CORES)
    peer = make_pipeline(StandardScaler(), local).fit(x[train], paths)  # This starts its workers.
    peer, other = timed(peer.fit, x[train], paths)

    print_header("Diatoms", "torch-onto", "hiclass", "ratio")
    theirs = [list(filter(None, path)) for path in peer.predict(x[test]).tolist()]
    sides = model.predict(x[test]).tolist(), theirs
    print_row("hierarchical F1", *(hierarchical_f1(s, y[test], taxonomy).f1 for s in sides), "")
    print_row("fit", duration(own), duration(other), ratio(other / own))
    for rows in (1, 100 if size == "smoke" else 10_000):
        batch = np.resize(x[test], (rows, x.shape[1]))
        jobs = (partial(side.predict, batch) for side in (model, peer))
        race([f"predict {rows:,}"], *jobs, size=size)


if __name__ == "__main__":
    release = {"type": Path, "metavar": "DIR", "help": "holds an earlier release's torch_onto/"}
    args = arguments(__doc__, release=release)
    os.environ["PYTHONWARNINGS"] = "ignore"  # hiclass's workers warn of rare classes.
    warnings.simplefilter("ignore")
    if args.release:
        against_release(args.data / "hmc", args.release, args.size)
    against_hiclass(args.data / "hmc", args.size)
