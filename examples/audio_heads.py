"""The default head against a linear one and two controls, on the audio paper's two data sets.

docs/results.md has what this script measures.

    python examples/audio_heads.py us8k DIR      # tests on the last fold that is present
    python examples/audio_heads.py d19t5 DIR     # tests on the validate split
"""

import argparse

import numpy as np
import torch
from torch import nn

from torch_onto import compare
from torch_onto.audio import AudioClips, LogMel, SpectrogramAugment, extract_features
from torch_onto.audio.features import default_cache
from torch_onto.datasets import Dcase2019Task5, UrbanSound8K
from torch_onto.nn import LightCnn
from torch_onto.train import Recipe


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", choices=["us8k", "d19t5"])
    parser.add_argument("root", metavar="DIR", help="the data set's folder")
    parser.add_argument("--seeds", metavar="N", type=int, default=5)
    parser.add_argument("--epochs", metavar="N", type=int, default=32)
    args = parser.parse_args(argv)

    if args.set == "us8k":
        data, seconds, crop = UrbanSound8K(args.root), 4, LogMel().frames(2)
        train, test = data.recordings(*data.folds[:-1]), data.recordings(data.folds[-1])
    else:
        data, seconds, crop = Dcase2019Task5(args.root), 10, None
        train, test = data.recordings("train"), data.recordings("validate")
    features = extract_features([*train.files, *test.files], cache=default_cache())
    clips = AudioClips(features, frames=LogMel().frames(seconds))
    comparison = compare(
        [window for window, _ in clips],
        torch.cat([train.y, test.y])[clips.owners],
        data.taxonomy,
        test=clips.owners >= len(train.files),
        groups=np.array([*train.sources, *test.sources])[clips.owners],
        seeds=args.seeds,
        backbone=lambda: nn.Sequential(SpectrogramAugment(crop=crop), LightCnn()),
        recipe=Recipe(epochs=args.epochs),
    )
    print(comparison)


if __name__ == "__main__":
    main()
