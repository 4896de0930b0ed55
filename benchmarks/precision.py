"""Whether a chosen precision holds on new data, and how many samples still get a leaf.

    python benchmarks/precision.py MODEL TEST_DATA

The yardstick is one cut on the model's own probabilities, placed with hindsight on the test data:
the most samples that any such cut sends to a leaf at the precision that was asked for.
"""

import sys

import numpy as np

from torch_onto.pipeline import Predictor, Settings
from torch_onto.pipeline.evaluation import Evaluation
from torch_onto.pipeline.reading import read_labelled


def main(model, data):
    predictor = Predictor.of(model)
    taxonomy, form = predictor.taxonomy, predictor.form
    samples = read_labelled(data, None, taxonomy, Settings(), predictor.inputs, form)
    evaluation = Evaluation.of(predictor, samples, range(len(samples)), None)

    rows, labels = evaluation.candidates.marks.nonzero()
    logits, is_right = evaluation.candidates.evidence[:, 0], evaluation.y[rows, labels] == 1
    order = np.argsort(-logits)
    order = order[taxonomy.heights[labels[order]] == 0]
    precisions = is_right[order].cumsum() / np.arange(1, len(order) + 1)
    print(f"{len(samples)} test samples, calibrated on {predictor.calibration.samples}")
    for precision, (answered, at_leaf, right) in evaluation.acceptance.items():
        most = np.flatnonzero(precisions >= precision).max(initial=-1) + 1
        by_cut = len(np.unique(rows[order[:most]])) / len(samples)
        print(
            f"asked {precision}: right {right:.3f}, answered {answered:.3f}, "
            f"leaf {at_leaf:.3f}, leaf by one cut {by_cut:.3f}"
        )

    rows, labels = taxonomy.marks(evaluation.answers).nonzero()
    confidence = np.concatenate(evaluation.confidences)
    gaps = confidence - (evaluation.y[rows, labels] == 1)
    tenths = np.array_split(gaps[np.argsort(confidence)], 10)
    print(f"calibration error {np.mean([abs(own.mean()) for own in tenths]):.3f}")
    print(f"answers with no confidence {np.mean(confidence == 0):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
