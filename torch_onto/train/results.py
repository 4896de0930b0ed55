"""The figures of an experiment, as a table and as a file."""

import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import pandas as pd

from ..io import StrPath, atomic_path


class Results:
    """Figures from several variants, each run any number of times (seeds or folds).

    Example:
        >>> results = Results()
        >>> results.add("full", {"f1": 0.7})
        >>> results.add("full", {"f1": 0.8})
        >>> print(results.table({"f1": "F1"}))
        |      | F1            |
        | ---- | ------------- |
        | full | 0.750 ± 0.071 |
    """

    def __init__(self) -> None:
        self.runs: dict[str, list[dict[str, float]]] = {}

    def add(self, variant: str, figures: Mapping[str, float]) -> None:
        """Record one run.

        Args:
            variant: The name of what was run.
            figures: Its figures, by name.
        """
        self.runs.setdefault(variant, []).append(dict(figures))

    def summary(self, variant: str) -> dict[str, float]:
        """Summarize the runs of one variant.

        Args:
            variant: Its name.

        Returns:
            Each figure's mean and, after several runs, its standard deviation as ``<key>_std``.
        """
        runs = pd.DataFrame(self.runs[variant])
        figures = pd.concat([runs.mean(), runs.std().dropna().add_suffix("_std")])
        return {str(key): float(value) for key, value in figures.items()}

    def table(self, headings: Mapping[str, str]) -> str:
        """Lay the figures out with a row for each variant.

        Args:
            headings: The heading of each figure to show, by its key.

        Returns:
            A Markdown table.
        """
        rows = [["", *headings.values()]]
        for variant in self.runs:
            summary = self.summary(variant)
            rows.append([variant, *(_cell(summary, key) for key in headings)])
        return markdown_table(rows)

    def write(self, path: StrPath) -> None:
        """Write flat JSON: the last variant's figures and, with several, each under its name.

        Args:
            path: The file, which is replaced whole.
        """
        *others, last = self.runs
        figures = self.summary(last)
        for variant in self.runs if others else ():
            figures |= {f"{variant}/{key}": value for key, value in self.summary(variant).items()}
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(figures, indent=2) + "\n")


def results_folder(chosen: StrPath | None, name: str, *, resume: bool = False) -> Path:
    """Choose the folder of an experiment's results.

    Args:
        chosen: The user's own choice, if there is one.
        name: The experiment's name.
        resume: Whether to take the last used folder in place of a new one.

    Returns:
        ``chosen``, or else the first free ``runs/<name>-<n>``.
    """
    if chosen is not None:
        return Path(chosen)
    free = next(number for number in count(1) if not Path(f"runs/{name}-{number}").exists())
    return Path(f"runs/{name}-{max(free - resume, 1)}")


def markdown_table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def _cell(summary: dict[str, float], key: str) -> str:
    spread = f" ± {summary[f'{key}_std']:.3f}" if f"{key}_std" in summary else ""
    return f"{summary[key]:.3f}{spread}" if key in summary else "-"
