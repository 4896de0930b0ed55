"""How well planted wrong labels are found, beside cleanlab on the same out-of-fold scores.

    python benchmarks/audit.py DATA [--taxonomy FILE] [--epochs N] [--seed N]

One label of 5% of the samples is replaced by any other in use, or by a sibling. The figures are
the average precision of each ranking, and the F1 of each list of suspects.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
from cleanlab import filter, multilabel_classification, rank
from sklearn.metrics import average_precision_score, f1_score

from torch_onto.metrics import audit_labels
from torch_onto.pipeline import Settings, read_samples
from torch_onto.pipeline.auditing import out_of_fold_scores
from torch_onto.pipeline.learning import Learner

METHODS = ["self_confidence", "normalized_margin", "confidence_weighted_entropy"]


def planted(given, taxonomy, noise, rng):
    """Each sample's most specific labels as indices, with some replaced."""
    noisy, used = [list(own) for own in given], np.unique(np.concatenate(given)).astype(int)
    for row in rng.choice(len(given), len(given) // 20, replace=False):
        place, others = rng.integers(len(given[row])), np.setdiff1d(used, given[row])
        if noise == "sibling":
            parents = taxonomy.parent_matrix
            others = others[(parents[others] @ parents[[given[row][place]]].T).toarray()[:, 0]]
        if len(others):
            noisy[row][place] = rng.choice(others)
    return noisy


def cleanlab_results(scores, noisy, targets, multi_label):
    """Its rankings by name, and its suspects."""
    if multi_label:
        used = np.flatnonzero(targets.sum(axis=0) % len(noisy))  # It refuses a label that all have.
        given = [[int(i) for i in own] for own in targets[:, used].tolil().rows], scores[:, used]
        quality = multilabel_classification.get_label_quality_scores(*given)
        suspects = multilabel_classification.filter.find_label_issues(*given, n_jobs=1)
        return {"default": -quality}, suspects
    used, classes = np.unique(np.concatenate(noisy), return_inverse=True)
    given = classes, scores[:, used] / scores[:, used].sum(1, keepdims=True)
    rankings = {name: -rank.get_label_quality_scores(*given, method=name) for name in METHODS}
    return rankings, filter.find_label_issues(*given, n_jobs=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--taxonomy")
    parser.add_argument("--encoder")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    samples = read_samples(args.data, args.taxonomy, encoder=args.encoder)
    taxonomy, settings = samples.taxonomy, Settings(members=1, epochs=args.epochs)
    given = taxonomy.implied.lowest(samples.targets == 1).tolil().rows.tolist()
    labels = np.array(taxonomy.labels, dtype=object)
    for noise in ("uniform", "sibling"):
        noisy = planted(given, taxonomy, noise, np.random.default_rng(args.seed))
        is_wrong = [before != after for before, after in zip(given, noisy, strict=True)]
        targets = taxonomy.complete([labels[own].tolist() for own in noisy])
        learner = Learner(replace(samples, targets=targets), taxonomy, settings)
        scores, multi_label = (
            out_of_fold_scores(learner, 5, False)[0],
            learner.options["multi_label"],
        )
        ours = audit_labels(scores, targets, taxonomy, multi_label=multi_label)
        with warnings.catch_warnings(action="ignore"):
            rankings, theirs = cleanlab_results(scores.astype(float), noisy, targets, multi_label)
        print(f"{noise}: {sum(is_wrong)} of {len(is_wrong)} planted")
        for name, suspicion in {"audit": ours.suspicion, **rankings}.items():
            print(f"  AP, {name:<28} {average_precision_score(is_wrong, suspicion):.3f}")
        listed = np.isin(range(len(given)), ours.suspects)
        for name, own in {"audit": listed, "cleanlab": theirs}.items():
            print(
                f"  F1, {name:<28} {f1_score(is_wrong, own):.3f} of {own.sum()} listed", flush=True
            )


if __name__ == "__main__":
    main()
