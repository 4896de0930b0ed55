"""Scores of predictions ``[samples, labels]`` against targets, as tensors or arrays."""

from .auprc import challenge_auprc, dcase_auprc
from .classification import Score, average_precision, f1_score, top_label
from .hierarchical import HierarchicalScore, Severity, hierarchical_f1, mistake_severity
from .mistakes import ConfusedPair, LabelAudit, audit_labels, confusion_counts
from .thresholds import Thresholds

__all__ = [
    "ConfusedPair",
    "HierarchicalScore",
    "LabelAudit",
    "Score",
    "Severity",
    "Thresholds",
    "audit_labels",
    "average_precision",
    "challenge_auprc",
    "confusion_counts",
    "dcase_auprc",
    "f1_score",
    "hierarchical_f1",
    "mistake_severity",
    "top_label",
]
