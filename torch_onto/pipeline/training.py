"""Training from files, into a folder that a killed run can go on from."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ..io import read_text
from ..metrics import Thresholds
from ..nn import Classifier, OntologyHead
from ..storage import save
from ..storage.saving import MODEL_FILE
from ..taxonomy import Taxonomy
from ..train import fit, holdout
from ..train.batches import subset
from ..train.inference import own_logits
from ..train.processes import processes
from ..train.tabular import TabularTrainer
from ..train.tuning import best_pooling, head_options
from .evaluation import FILES, Evaluation
from .folders import check_folder, refuse_existing, write_json
from .predictor import Predictor
from .settings import Settings
from .source import Samples, Source

SETTINGS = "settings.json"
CHECKPOINTS = "torch-onto-checkpoints"
"""It is deleted whole, so its name must not be one that users give their own folders."""
_SETTINGS_VERSION = 1


def train_files(
    source: Source,
    taxonomy: Taxonomy,
    out: Path,
    settings: Settings,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any] | None:
    """Leave a model, its settings, metrics and a report in ``out``, and return the figures.

    They are ``None`` in every process but the first.
    """
    check_folder(out)
    model_file, checkpoints, state = out / MODEL_FILE, out / CHECKPOINTS, processes()
    resume = resume and (out / SETTINGS).exists()
    if not (resume or overwrite):
        ours = [model_file, checkpoints, *(out / name for name in [SETTINGS, *FILES])]
        refuse_existing(ours, "pass --resume or --overwrite")
    with state.main_process_first():  # The others then find the features cached.
        samples = settings.samples(source, taxonomy)
    kept, held = holdout(
        samples.targets,
        samples.groups,
        share=settings.validation,
        seed=settings.seed,
        stratify=True,
    )
    record = _record(source, taxonomy, settings, samples)
    if resume:
        _check_same(record, out / SETTINGS)
        if model_file.exists() and not checkpoints.exists():
            return json.loads(read_text(out / FILES[0])) if state.is_main_process else None
    state.wait_for_everyone()
    if state.is_main_process and not resume:
        # In this order, a kill at any point leaves nothing that a resumed run would trust.
        (out / SETTINGS).unlink(missing_ok=True)
        shutil.rmtree(checkpoints, ignore_errors=True)
        checkpoints.mkdir(parents=True)
        write_json(out / SETTINGS, record)
    state.wait_for_everyone()

    model = _Job(samples, kept, held, taxonomy, settings, checkpoints).trained()
    if not state.is_main_process:
        return None
    predictor = Predictor(model, samples.inputs)
    scores, y = predictor.scores(samples.items, held), samples.targets[held]
    if predictor.head.multi_label:
        predictor = replace(predictor, thresholds=Thresholds.tune(scores, y, taxonomy))
    save(predictor, model_file)
    ids = [samples.items.ids[row] for row in held]
    evaluation = Evaluation(predictor, ids, scores, y, trained_on=samples.targets[kept])
    evaluation.write(out, source.data, record)
    shutil.rmtree(checkpoints)
    return evaluation.summary


@dataclass(frozen=True)
class _Job:
    samples: Samples
    kept: list[int]
    held: list[int]
    taxonomy: Taxonomy
    settings: Settings
    checkpoints: Path

    def trained(self) -> Classifier:
        options = head_options(self.taxonomy, self.samples.targets, self.settings.multi_label)
        if self.settings.trains_backbone(self.samples):
            return self._with_backbone(options | {"y": self.samples.targets[self.kept]})
        return self._on_features(options)

    def _with_backbone(self, options: dict[str, Any]) -> Classifier:
        items, settings = self.samples.items, self.settings
        y, rows = (
            self.samples.targets[items.owners],
            list(map(items.rows_of, (self.kept, self.held))),
        )
        train, validation = (subset(items.inputs, y, own) for own in rows)
        torch.manual_seed(settings.seed)
        head: Any = OntologyHead(-1, self.taxonomy, **options)
        model, recipe = (
            Classifier(settings.backbone(self.samples), head),
            settings.recipe(len(train)),
        )
        path = self.checkpoints / "checkpoint.safetensors"
        fit(model, train, validation, recipe=recipe, checkpoint=path, resume=True)
        logits = own_logits(model, validation)
        head.pooling.strength, _ = best_pooling(logits, y[rows[1]], self.taxonomy, **options)
        return model

    def _on_features(self, options: dict[str, Any]) -> Classifier:
        (_, items, targets, groups), settings = self.samples, self.settings
        features, encoders = settings.frozen_features(self.samples)
        trainer = TabularTrainer(
            features,
            targets[items.owners],
            items.rows_of(self.kept),
            self.taxonomy,
            options,
            settings.epochs,
            settings.seed,
            self.checkpoints,
            progress=True,
        )
        shape, pooling = trainer.choose(groups[items.owners])
        model = trainer.train(shape, settings.members, pooling)
        return Classifier(nn.Sequential(*encoders, model.backbone), model.head).eval()


def _record(source: Source, taxonomy: Taxonomy, settings: Settings, samples: Samples) -> Any:
    """The settings as JSON, with a digest of the data, so that a run resumes only on the same."""
    items, targets = samples.items, samples.targets.sorted_indices()
    digest = hashlib.sha256(repr((taxonomy.parts(), samples.groups.tolist())).encode())
    some = subset(items.inputs, None, np.linspace(0, len(items.owners) - 1, 64, dtype=int))
    rows = [np.asarray(some[index][0]) for index in range(len(some))]
    for part in [targets.data, targets.indices, targets.indptr, *rows]:
        digest.update(np.ascontiguousarray(part).tobytes())
    columns = {key: value for key, value in asdict(source).items() if key not in ("data", "labels")}
    record = {"version": _SETTINGS_VERSION, **columns, **asdict(settings)}
    return json.loads(json.dumps(record | {"data": digest.hexdigest()[:16]}))


def _check_same(record: dict[str, Any], path: Path) -> None:
    try:
        stored = dict(json.loads(read_text(path)))
    except (TypeError, ValueError):
        raise ValueError(f"{path} is damaged. Start again with --overwrite.") from None
    for key, value in stored.items():
        if record.get(key) != value:
            change = "other data" if key == "data" else f"{key} {value}, not {record.get(key)}"
            raise ValueError(
                f"{path.parent} was started with {change}. Resume with the same, or start again "
                "with --overwrite."
            )
