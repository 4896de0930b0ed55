"""What a comparison of heads shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .results import Results, markdown_table

LINEAR, NO_EDGES, SHUFFLED, REAL = "linear", "no edges", "shuffled edges", "real graph"
METRICS = {"micro": "micro AP", "macro": "macro AP", "rare": "rare-label AP", "f1": "example F1"}

_LEAST_GAIN = 0.01


@dataclass(frozen=True, repr=False)
class Comparison:
    """What :func:`~torch_onto.compare` found. Rare labels are the rarer half in training."""

    results: Results
    """Each variant's figures for each seed."""
    overlap: float
    """Test rows over training rows, where seeds share data between their splits. It widens the
    intervals, as Nadeau and Bengio (2003) advise."""

    @property
    def table(self) -> pd.DataFrame:
        """For each variant and metric: the mean, and ``low`` and ``high`` of its 95% interval."""
        rows = [
            (variant, name, *self._interval(self._values(variant, metric)))
            for variant in self.results.runs
            for metric, name in self._metrics.items()
        ]
        return pd.DataFrame(rows, columns=["variant", "metric", "mean", "low", "high"])

    @property
    def verdict(self) -> str:
        """A change counts if it is at least 1% and its paired 95% interval leaves out zero."""
        edges, luck = self._changes(NO_EDGES), self._changes(SHUFFLED)
        gains = {name: gain for name, gain in edges.items() if min(gain, luck.get(name, 0)) > 0}
        losses = {name: loss for name, loss in edges.items() if loss < 0}
        if gains:
            text = (
                f"The graph helps here: {_listed(gains)} over no edges, and shuffled edges do less."
            )
        else:
            text = "The graph does not help here: it is not surely 1% above both controls."
        if losses:
            text += f" It costs {_listed(losses)}."
        changes = self._changes(LINEAR)
        if not changes:
            return f"{text} Against a linear head, no metric surely differs by 1%."
        return f"{text} Against a linear head, the whole head has {_listed(changes)}."

    def plot(self) -> Any:
        """Draw the means and their intervals.

        Returns:
            A Matplotlib figure with one panel for each metric.
        """
        from ..plot import intervals

        return intervals(self.table)

    def __repr__(self) -> str:
        rows = [["mean, 95% interval", *self._metrics.values()]]
        for variant, own in self.table.groupby("variant", sort=False):
            pairs = zip(own["mean"], own["high"], strict=True)
            rows.append([variant, *(f"{mean:.3f} ± {high - mean:.3f}" for mean, high in pairs)])
        return f"{markdown_table(rows)}\n\n{self.verdict}"

    @property
    def _metrics(self) -> dict[str, str]:
        return {metric: METRICS[metric] for metric in self.results.runs[REAL][0]}

    def _values(self, variant: str, metric: str) -> np.ndarray:
        return np.array([run[metric] for run in self.results.runs[variant]])

    def _interval(self, values: np.ndarray) -> tuple[float, float, float]:
        error = values.std(ddof=1) * np.sqrt(1 / len(values) + self.overlap)
        mean, margin = values.mean(), stats.t.ppf(0.975, len(values) - 1) * error
        return mean, mean - margin, mean + margin

    def _changes(self, control: str) -> dict[str, float]:
        """The real graph's relative changes from this control, where they count."""
        changes = {}
        for metric, name in self._metrics.items():
            before = self._values(control, metric)
            mean, low, high = self._interval(self._values(REAL, metric) - before)
            if low * high > 0 and abs(mean) >= _LEAST_GAIN * before.mean():
                changes[name] = mean / before.mean()
        return changes


def _listed(changes: dict[str, float]) -> str:
    return ", ".join(f"{change:+.0%} {name}" for name, change in changes.items())
