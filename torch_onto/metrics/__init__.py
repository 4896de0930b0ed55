"""Scores of predictions ``[samples, labels]`` against targets, as tensors or arrays."""

from .auprc import challenge_auprc, dcase_auprc
from .classification import Score, average_precision, f1_score, top_label

__all__ = ["Score", "average_precision", "challenge_auprc", "dcase_auprc", "f1_score", "top_label"]
