"""The folder of a training run: what may be resumed, and how results replace older ones."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .._arrays import to_numpy
from .._messages import errors_at, option
from ..io import atomic_path, read_text
from ..io.files import check_writable, refuse_existing
from ..io.stored import StoredFormat
from ..storage import load, save
from ..storage.saving import MODEL_FILE
from ..train.batches import subset
from .predictor import Predictor
from .report import FILES, Report
from .samples import Samples
from .settings import Settings

FORMAT = StoredFormat("settings", version=2)
SETTINGS = "settings.json"
CHECKPOINTS = "torch-onto-checkpoints"
"""It is deleted whole, so its name must not be one that users give their own folders."""
_EXPORTS = ("model.onnx", "model.onnx.data", "model.pt2")
_ROWS_AT_ONCE = 4096


def check_folder(out: Path, *, resume: bool, overwrite: bool) -> None:
    """Fail before any work if the results could not, or may not, be written."""
    check_writable(out / MODEL_FILE)
    has_run = (out / SETTINGS).exists() or (out / CHECKPOINTS).exists()
    if not (overwrite or (resume and has_run)):
        ours = [out / name for name in (MODEL_FILE, CHECKPOINTS, SETTINGS, *FILES)]
        refuse_existing(ours, f"pass {option('resume', True)} or {option('overwrite', True)}")


class Run:
    """Until it ends, a run writes only among its checkpoints, so older results stay whole."""

    def __init__(
        self, out: Path, samples: Samples, settings: Settings, keep_examples: bool
    ) -> None:
        self.out, self.checkpoints = out, out / CHECKPOINTS
        self._samples, self._taxonomy = samples, samples.taxonomy
        record = {"version": FORMAT.version, **asdict(settings)}
        record |= {"keep_examples": keep_examples, "data": self._digest()}
        self.record = json.loads(json.dumps(record, default=np.generic.item))

    def is_under_way(self) -> bool:
        """Whether there are checkpoints to go on from. Those of another run are an error."""
        return self._stored(self.checkpoints) is not None

    def finished_figures(self) -> dict[str, Any] | None:
        """The figures of this same run if it has ended. Another run's results are an error."""
        stored = self._stored(self.out)
        # A run of version 1 split its samples in another way, so its checkpoints are of no use.
        if stored is None or (stored["version"] == 1 and self.checkpoints.exists()):
            return None
        try:
            load(self.out)
            with errors_at(self.out / FILES[0]):
                return json.loads(read_text(self.out / FILES[0]))
        except (FileNotFoundError, ValueError) as error:
            raise ValueError(
                f"The run in {self.out} has ended, but its results are damaged. Train again with "
                f"{option('overwrite', True)} alone. ({error})"
            ) from None

    def start(self) -> None:
        self.clear()
        with atomic_path(self.checkpoints / SETTINGS) as scratch:
            self._write_record(scratch)

    def finish(self, predictor: Predictor, report: Report, data: Path) -> None:
        """Replace all older results, and the exports of an older model."""
        outdated = _EXPORTS if (self.out / MODEL_FILE).exists() else ()
        with atomic_path(self.out / MODEL_FILE, outdated=outdated) as scratch:
            save(predictor, scratch)
            self._write_record(scratch.with_name(SETTINGS))
            report.write(scratch.parent, data, self.record, beside=self.out)
        self.clear()

    def clear(self) -> None:
        (self.checkpoints / SETTINGS).unlink(missing_ok=True)  # Without it, none is trusted.
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def _write_record(self, path: Path) -> None:
        path.write_text(json.dumps(self.record, indent=2) + "\n")

    def _stored(self, folder: Path) -> dict[str, Any] | None:
        path, again = folder / SETTINGS, f"start again with {option('overwrite', True)} alone"
        if not path.exists():
            return None
        try:
            stored = dict(json.loads(read_text(path)))
            version, digest = int(stored["version"]), str(stored["data"])
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{path} is damaged. Restore it, or {again}.") from None
        FORMAT.check_version(version, path)
        record = self._as_version_1(digest) if version == 1 else self.record
        if version == 1 and "text" in stored:  # It was one heading, or none.
            stored["text"] = list(filter(None, [stored["text"]]))
        for key, value in stored.items():
            if record.get(key) != value:
                change = "other data" if key == "data" else f"{key} {value}, not {record.get(key)}"
                raise ValueError(
                    f"{self.out} was started with {change}. Resume with the same, or {again}."
                )
        return stored

    def _digest(self) -> str:
        """It changes with any input, label, id or group."""
        samples = self._samples
        named = (self._taxonomy.parts(), samples.ids, samples.kind.metadata())
        rest = _in_parts(samples.unlabelled.values) if samples.unlabelled else ()
        related = [samples.related] if len(samples) else []
        return _hashed([ascii(named), samples.targets, *related], _in_parts(samples.values), rest)

    def _as_version_1(self, stored_digest: str) -> dict[str, Any]:
        """Its digest covered the taxonomy, the groups, the targets and 64 of the inputs."""
        samples, tax = self._samples, self._taxonomy
        targets = samples.targets.sorted_indices()
        parts = f"labels={tax.labels!r}, edges={tax.edges!r}, names={tax.names!r}"
        some = subset(samples.inputs, None, np.linspace(0, len(samples.owners) - 1, 64, dtype=int))
        rows = [np.asarray(some[index][0]) for index in range(len(some))]
        rows = [row.astype(np.float32) if row.dtype.kind == "f" else row for row in rows]
        # The rows of an ARFF file were grouped by number.
        for groups in (np.asarray(samples.groups).tolist(), list(range(len(samples)))):
            text = f"(Parts({parts}, multi_parent={tax.multi_parent!r}), {groups!r})"
            digest = hashlib.sha256(text.encode())
            for array in [targets.data, targets.indices, targets.indptr, *rows]:
                digest.update(array.tobytes())
            if digest.hexdigest().startswith(stored_digest):
                return self.record | {"version": 1, "data": stored_digest}
        return self.record | {"version": 1}


def _in_parts(values: Any) -> Iterable[Any]:
    if isinstance(values, pd.DataFrame):
        return [pd.util.hash_pandas_object(values, index=False).to_numpy()]
    if not hasattr(values, "shape"):
        return values
    return (values[row : row + _ROWS_AT_ONCE] for row in range(0, values.shape[0], _ROWS_AT_ONCE))


def _hashed(*sources: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for part in (part for source in sources for part in source):
        if isinstance(part, str):
            digest.update(ascii(part).encode())
        elif sp.issparse(part):
            for array in (part.data, part.indices, part.indptr):
                digest.update(array.astype(float))
        else:
            digest.update(np.ascontiguousarray(to_numpy(part)))
    return digest.hexdigest()[:16]
