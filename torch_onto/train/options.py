"""The command-line options that the audio experiments share."""

import argparse
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..audio.features import default_cache
from .recipe import Recipe


def experiment_parser(
    description: str | None, variants: Collection[str], *, needs_root: bool = False
) -> argparse.ArgumentParser:
    """A parser whose ``variant`` is a list of names: by default the last of ``variants``."""

    class ChooseVariants(argparse.Action):
        def __call__(self, parser: Any, args: Any, names: Any, option: Any = None) -> None:
            args.variant = [name for name in variants if name in names or "all" in names]

    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, last = parser.add_argument, list(variants)[-1:]
    add("--root", metavar="DIR", type=Path, required=needs_root, help="the data set's folder")
    add("--download", action="store_true", help="fetch the data set into --root if it is missing")
    add("--out", metavar="DIR", type=Path, help="by default a new folder under runs/")
    add("--resume", action="store_true", help="go on from the checkpoints in --out")
    add("--variant", nargs="+", choices=[*variants, "all"], default=last, action=ChooseVariants)
    add("--seeds", metavar="N", type=int, nargs="+", default=[0], help="one run for each seed")
    add("--paper", action="store_true", help="the paper's backbone, head, optimizer and schedule")
    add("--vectors", metavar="SOURCE", help="word vectors or a sentence encoder; else learned")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--epochs", metavar="N", type=int, help="train for this many epochs")
    length.add_argument("--iterations", metavar="N", type=int, help="train on this many batches")
    add("--update", choices=["joint", "two-step"], help="by default joint; two-step with --paper")
    cache = default_cache()
    add("--cache", metavar="DIR", default=cache, help="for audio features (default: %(default)s)")
    return parser


def recipe_from(args: argparse.Namespace, recipe: Recipe) -> Recipe:
    """``recipe``, with whatever the command line overrides."""
    if args.epochs is not None:
        recipe = replace(recipe, epochs=args.epochs, iterations=None)
    if args.iterations is not None:
        recipe = replace(recipe, iterations=args.iterations)
    return replace(recipe, update=args.update or recipe.update)
