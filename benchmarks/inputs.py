"""The inputs that several benchmarks share."""

import pandas as pd

TEXTS, LEVELS = ["Name", "CategoryText", "Description"], ["lvl1", "lvl2", "lvl3"]


def offers(data, split):
    """One of MWPD's official splits: "train", "validation" or "test"."""
    frame = pd.read_json(data / f"texts/mwpd/{split}.jsonl.gz", lines=True, dtype=False)
    return frame[TEXTS + LEVELS].fillna("")


def joined(frame, separator=" "):
    """Each row's cells as one string."""
    return [separator.join(row) for row in frame.to_numpy()]
