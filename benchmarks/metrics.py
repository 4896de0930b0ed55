"""Micro and macro scores against scikit-learn and TorchMetrics, on synthetic predictions."""

from functools import partial

import numpy as np
import torch
from sklearn import metrics as sklearn
from timing import race, race_header
from torchmetrics.functional import classification as torchmetrics

from torch_onto.metrics import average_precision, challenge_auprc, f1_score


def both_averages(metric, *arguments):
    return [metric(*arguments, average=average) for average in ("micro", "macro")]


def main():
    rng = np.random.default_rng(0)
    race_header("metric, samples x labels", "torch-onto", "scikit-learn", "TorchMetrics")
    for shape, density in [((443, 23), 0.05), ((1000, 527), 0.4), ((10_000, 527), 0.02)]:
        y = rng.random(shape) < density
        scores = (0.7 * rng.random(shape) + 0.3 * y).astype(np.float32)
        size = f"{shape[0]:,} x {shape[1]}, {density:.0%} true"
        for name, ours, sklearns, torchs, predictions in [
            (
                "average precision",
                average_precision,
                sklearn.average_precision_score,
                torchmetrics.multilabel_average_precision,
                scores,
            ),
            ("F1", f1_score, sklearn.f1_score, torchmetrics.multilabel_f1_score, scores >= 0.5),
        ]:
            own, tensors = partial(ours, predictions, y), map(torch.tensor, (predictions, 1 * y))
            peers = [
                partial(both_averages, sklearns, y, predictions),
                partial(both_averages, partial(torchs, validate_args=False), *tensors, shape[1]),
            ]
            for peer in peers:
                np.testing.assert_allclose([own().micro, own().macro], peer(), rtol=1e-4)
            race(f"{name}, {size}", own, *peers, budget=0.5, rounds=2)

    # No library has this metric, so the nearest one is the yardstick.
    race_header("challenge AUPRC", "torch-onto", "scikit-learn's average precision")
    for samples in (443, 4430, 44_300):
        y = rng.random((samples, 23)) < 0.05
        scores = (0.7 * rng.random(y.shape) + 0.3 * y).astype(np.float32)
        own = partial(challenge_auprc, scores, y, np.array_split(range(23), 8))
        peer = partial(both_averages, sklearn.average_precision_score, y, scores)
        np.testing.assert_allclose(own().micro, peer()[0], atol=0.01)
        race(f"{samples:,} x 23", own, peer)


if __name__ == "__main__":
    main()
