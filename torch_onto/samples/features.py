from typing import Any

from .labels import SampleLabels


def feature_values(table: Any, headings: Any) -> Any:
    return SampleLabels(None, [], None, table=table).features(columns=headings).astype("float32")  # type: ignore
