"""Single-label sound classification on UrbanSound8K: Table 2 of Sun and Ghaffarzadegan (2020).

Published for the full model, over ten folds: macro F1 0.883 (fine) and 0.880 (coarse). That is not
reproduced here; docs/results.md has what this script measures when it trains on two folds.

    python examples/us8k.py --root DIR [--download]           # each fold present, in turn
    python examples/us8k.py --root DIR --test-fold 10 --variant all
    python examples/us8k.py --root DIR --paper --vectors glove.6B.300d.txt

To add a variant, pass your own to main: main(VARIANTS | {"mine": Variant(my_graph)}).
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import torch
from torch import nn

from torch_onto import Classifier, GCNLabelHead, LabelGraph, OntologyHead, label_features
from torch_onto.audio import AudioClips, LogMel, SpectrogramAugment, extract_features
from torch_onto.datasets import UrbanSound8K
from torch_onto.metrics import f1_score, top_label
from torch_onto.nn import Cnn9Lstm, LightCnn, linear_head, paper_head
from torch_onto.plot import tsne
from torch_onto.train import Recipe, Results, embed, fit, holdout, predict, results_folder
from torch_onto.train.options import experiment_parser, recipe_from

COLUMNS = {
    "fine/macro_f1": "fine macro F1",
    "fine/micro_f1": "fine micro F1",
    "coarse/macro_f1": "coarse macro F1",
    "coarse/micro_f1": "coarse micro F1",
}
LIGHT = Recipe(epochs=80, validate_after=0.85)
PAPER = Recipe.paper(iterations=20_000, lr=1e-4)
WINDOW, CROP = LogMel().frames(4), LogMel().frames(2)


class Variant(NamedTuple):
    graph: Callable | None = None  # (taxonomy, training targets) -> graph
    transfer: bool = True
    head: Callable | None = None  # (in_channels, graph, x) -> module; by default a GCN


VARIANTS = {
    "baseline": Variant(transfer=False, head=linear_head),
    "one-graph": Variant(transfer=False),
    "full": Variant(),
}


def paper_graph(taxonomy, y):
    return LabelGraph.from_cooccurrence(y, labels=taxonomy)


def build_model(variant: Variant, taxonomy, y, x, paper: bool) -> Classifier:
    if paper:  # The paper trains on binary cross entropy, although each clip has one class.
        cnn = backbone = Cnn9Lstm()
        graph, module, options = paper_graph, paper_head, {"level_weights": [1, 3]}
    else:
        cnn = LightCnn()
        backbone = nn.Sequential(SpectrogramAugment(crop=CROP), cnn)
        graph, module, options = LabelGraph.from_taxonomy, GCNLabelHead, {"multi_label": False}
    scorer = (variant.head or module)(cnn.out_channels, (variant.graph or graph)(taxonomy, y), x)
    head = OntologyHead(
        cnn.out_channels, taxonomy, head=scorer, transfer=variant.transfer, pooling=0, **options
    )
    return Classifier(backbone, head)


def f1_by_level(probabilities, y, taxonomy) -> dict[str, float]:
    figures = {}
    for name, level in zip(["coarse", "fine"], taxonomy.levels, strict=True):
        f1 = f1_score(top_label(probabilities[:, level]), y[:, level], keep_always_true=True)
        figures |= {f"{name}/macro_f1": f1.macro, f"{name}/micro_f1": f1.micro}
    return figures


def split_clips(data: UrbanSound8K, test_fold: int, args: argparse.Namespace):
    """Return (train, held out, test). The paper's schedule holds nothing out."""
    padding = "silence" if args.paper else "repeat"
    tested = data.recordings(test_fold)
    others = data.recordings(*(fold for fold in data.folds if fold != test_fold))
    train, test = (
        AudioClips(extract_features(files, cache=args.cache), y, frames=WINDOW, padding=padding)
        for files, y, _ in (others, tested)
    )
    if args.paper:
        return train, None, test
    return *map(train.select, holdout(others.y, others.sources)), test


def main(variants: dict[str, Variant] = VARIANTS, argv: list[str] | None = None) -> None:
    parser = experiment_parser(__doc__, variants, needs_root=True)
    parser.add_argument("--test-fold", type=int, help="test on this fold alone")
    args = parser.parse_args(argv)
    out = results_folder(args.out, "us8k", resume=args.resume)
    data = UrbanSound8K(args.root, download=args.download)
    if len(data.folds) < 2:
        parser.error(f"training and testing need two folds, but {data.root} has {data.folds}")
    taxonomy, recipe = data.taxonomy, recipe_from(args, PAPER if args.paper else LIGHT)
    x = label_features(taxonomy, args.vectors) if args.vectors else None

    results, embeddings = Results(), {}
    test_folds = data.folds if args.test_fold is None else [args.test_fold]
    for fold in test_folds:
        train, held_out, test = split_clips(data, fold, args)
        for name, seed in product(args.variant, args.seeds):
            print(f"Training {name} for test fold {fold}, seed {seed}", file=sys.stderr)
            torch.manual_seed(seed)
            model = build_model(variants[name], taxonomy, train.y, x, args.paper)
            history = fit(
                model,
                train,
                held_out,
                recipe=replace(recipe, seed=seed),
                score=lambda *scored: f1_by_level(*scored, taxonomy)["fine/micro_f1"],
                checkpoint=out / name / f"fold-{fold}-seed-{seed}" / "checkpoint.safetensors",
                resume=args.resume,
            )
            probabilities = test.pool(predict(model, test), "mean")
            results.add(name, f1_by_level(probabilities, test.y, taxonomy) | history.summary())
            if (fold, seed) == (test_folds[-1], args.seeds[-1]):
                embeddings[f"{name}, fold {fold}"] = test.pool(embed(model, test), "mean")

    results.write(out / "metrics.json")
    print(f"Tested on folds {test_folds}, each trained on the rest of folds {data.folds}.")
    print(results.table(COLUMNS))
    classes = [labels[0] for labels in taxonomy.decode(test.y)]
    tsne(embeddings, classes, perplexity=40).savefig(out / "tsne.png")
    print(f"Results are in {out}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, ImportError, FloatingPointError) as error:
        sys.exit(f"error: {error}")
