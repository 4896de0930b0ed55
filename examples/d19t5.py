"""Multi-label urban sound tagging on DCASE 2019 Task 5: Table 1 of Sun and Ghaffarzadegan (2020).

Published for the full model: micro AUPRC 0.715 (fine) and 0.823 (coarse). That is not reproduced
here; docs/results.md has what this script measures on a stand-in for the challenge's audio.

    python examples/d19t5.py                                  # synthetic soundscapes
    python examples/d19t5.py --root DIR [--download]          # the full model
    python examples/d19t5.py --root DIR --variant all --seeds 0 1 2
    python examples/d19t5.py --root DIR --paper --vectors glove.6B.300d.txt
    python examples/d19t5.py --root DIR --score predictions.csv

To add a variant, pass your own to main: main(VARIANTS | {"mine": Variant(my_graph)}).
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import nn

from torch_onto import Classifier, GCNLabelHead, LabelGraph, OntologyHead, label_features
from torch_onto.audio import AudioClips, LogMel, SpectrogramAugment, extract_features
from torch_onto.datasets import Dcase2019Task5, write_soundscapes
from torch_onto.metrics import average_precision, dcase_auprc
from torch_onto.nn import Cnn9Lstm, LevelTransfers, LightCnn, PerLevel, linear_head, paper_head
from torch_onto.train import Recipe, Results, fit, holdout, predict, results_folder
from torch_onto.train.options import experiment_parser, recipe_from

COLUMNS = {
    "fine/micro_auprc": "fine micro AUPRC",
    "fine/macro_auprc": "fine macro AUPRC",
    "coarse/micro_auprc": "coarse micro AUPRC",
    "coarse/macro_auprc": "coarse macro AUPRC",
}
LIGHT = Recipe(epochs=32, validate_after=0.85)
PAPER = Recipe.paper(iterations=8000, lr=1e-3)


class Variant(NamedTuple):
    graph: Callable  # (taxonomy, training targets) -> one graph, or one for each level
    transfer: bool = True
    head: Callable | None = None  # (in_channels, graph, x) -> module; by default a GCN


def one_graph(taxonomy, y):
    return LabelGraph.from_cooccurrence(y, labels=taxonomy)


VARIANTS = {
    "baseline": Variant(one_graph, transfer=False, head=linear_head),
    "one-graph": Variant(one_graph, transfer=False),
    "one-graph-transfer": Variant(one_graph),
    "two-graphs": Variant(LabelGraph.per_level, transfer=False),
    "full": Variant(LabelGraph.per_level),
}


def build_model(variant: Variant, taxonomy, y, x, paper: bool) -> Classifier:
    backbone = Cnn9Lstm() if paper else LightCnn()
    module, width = variant.head or (paper_head if paper else GCNLabelHead), backbone.out_channels
    graphs = variant.graph(taxonomy, y)
    if isinstance(graphs, LabelGraph):
        scorer = module(width, graphs, x)
    else:
        levels = zip(graphs, taxonomy.levels, strict=True)
        parts = [module(width, graph, None if x is None else x[level]) for graph, level in levels]
        scorer = PerLevel(taxonomy, parts)
    head = OntologyHead(
        width,
        taxonomy,
        head=scorer,
        transfer=LevelTransfers(taxonomy) if variant.transfer else False,
        pooling=0,
        level_weights=[1, 3] if paper else None,
    )
    return Classifier(backbone if paper else nn.Sequential(SpectrogramAugment(), backbone), head)


def load_clips(recordings, seconds: float, args: argparse.Namespace) -> AudioClips:
    features = extract_features(recordings.files, cache=args.cache)
    padding = "silence" if args.paper else "repeat"
    return AudioClips(features, recordings.y, frames=LogMel().frames(seconds), padding=padding)


def held_out_score(probabilities, y) -> float:
    if not (y == 1).any():  # A tenth of a tiny data set may have no tag at all.
        return 0
    return average_precision(probabilities, y, keep_always_true=True).micro


def train_and_score(data, variants, seconds: float, args: argparse.Namespace) -> Results:
    x = label_features(data.taxonomy, args.vectors) if args.vectors else None
    recipe = recipe_from(args, PAPER if args.paper else LIGHT)
    recordings, truth = data.recordings("train"), data.truth(args.split)
    train = load_clips(recordings, seconds, args)
    reported = load_clips(data.recordings(args.split), seconds, args)
    held_out = None  # The paper's schedule has no selection: it reports the last iteration.
    if not args.paper:
        train, held_out = map(train.select, holdout(recordings.y, recordings.sources))

    results, names = Results(), args.variant
    for name in names:
        for seed in args.seeds:
            print(f"Training {name}, seed {seed}", file=sys.stderr)
            folder = args.out / name / f"seed-{seed}"
            torch.manual_seed(seed)
            model = build_model(variants[name], data.taxonomy, train.y, x, args.paper)
            history = fit(
                model,
                train,
                held_out,
                recipe=replace(recipe, seed=seed),
                score=held_out_score,
                checkpoint=folder / "checkpoint.safetensors",
                resume=args.resume,
            )
            scores = data.by_tag(reported.pool(predict(model, reported)))
            alone = len(names) == len(args.seeds) == 1
            path = (args.out if alone else folder) / "predictions.csv"
            data.write_predictions(path, scores, args.split)
            results.add(name, dcase_auprc(scores, truth, data.groups) | history.summary())
    return results


def main(variants: dict[str, Variant] = VARIANTS, argv: list[str] | None = None) -> None:
    parser = experiment_parser(__doc__, variants)
    parser.add_argument("--split", choices=["validate", "test"], default="validate")
    parser.add_argument("--score", metavar="FILE", help="score these predictions; needs no audio")
    args = parser.parse_args(argv)
    if args.root is None and (args.score or args.download):
        parser.error("--score and --download need --root")
    args.out = results_folder(args.out, "d19t5", resume=args.resume)

    seconds = 10
    if args.root is None:
        print(
            "No --root: using small synthetic soundscapes. These are not the challenge's figures."
        )
        args.root, seconds = args.out / "soundscapes", 2
        if not (args.root / "annotations.csv").exists():
            write_soundscapes(args.root, seconds=seconds)
    data = Dcase2019Task5(args.root, download=args.download)

    if args.score:
        scores, results = data.read_predictions(args.score, args.split), Results()
        results.add("predictions", dcase_auprc(scores, data.truth(args.split), data.groups))
    else:
        results = train_and_score(data, variants, seconds, args)
    results.write(args.out / "metrics.json")
    print(results.table(COLUMNS))
    print(f"Results are in {args.out}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, ImportError, FloatingPointError) as error:
        sys.exit(f"error: {error}")
