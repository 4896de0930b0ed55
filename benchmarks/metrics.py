"""Micro and macro scores together against scikit-learn, on synthetic predictions."""

from functools import partial

import numpy as np
from sklearn import metrics as sklearn
from timing import print_header, print_race

from torch_onto.metrics import average_precision, challenge_auprc, f1_score


def both_averages(metric, y, predictions):
    return [metric(y, predictions, average=average) for average in ("micro", "macro")]


def main():
    rng = np.random.default_rng(0)
    print_header("metric, samples x labels", "torch-onto", "scikit-learn", "ratio")
    for shape in [(443, 23), (10_000, 527)]:
        y = rng.random(shape) < 0.05
        scores = (0.7 * rng.random(shape) + 0.3 * y).astype(np.float32)
        size = f"{shape[0]:,} x {shape[1]}"
        for name, ours, theirs, predictions in [
            ("average precision", average_precision, sklearn.average_precision_score, scores),
            ("F1", f1_score, sklearn.f1_score, scores >= 0.5),
        ]:
            own, peer = (
                partial(ours, predictions, y),
                partial(both_averages, theirs, y, predictions),
            )
            np.testing.assert_allclose([own().micro, own().macro], peer())
            print_race(f"{name}, {size}", own, peer, budget=1, min_rounds=3)
        if shape[1] == 23:  # scikit-learn lacks this metric, so its nearest one is the yardstick.
            own = partial(challenge_auprc, scores, y, np.array_split(range(23), 8))
            peer = partial(sklearn.average_precision_score, y, scores, average="micro")
            print_race(
                f"challenge AUPRC against micro average precision, {size}", own, peer, budget=1
            )


if __name__ == "__main__":
    main()
