"""Does the label graph help with 1, 4 or 16 clips a class? Controls on UrbanSound8K.

The backbone is a frozen Whisper encoder, not the paper's CNN and LSTM, so only the heads are
trained. The paper has no figures for few clips; docs/results.md has what this script measures.

    python examples/few_clips.py --root DIR --vectors glove.6B.50d.txt
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.utils.data import TensorDataset
from tqdm.auto import tqdm
from transformers import WhisperFeatureExtractor

from torch_onto import Classifier, GCNLabelHead, LabelGraph, OntologyHead, Taxonomy, label_features
from torch_onto.audio import load_audio
from torch_onto.datasets import UrbanSound8K
from torch_onto.nn import PretrainedEncoder, linear_head, paper_head
from torch_onto.train import Recipe, Results, fit, predict

SECONDS, POSITIONS_A_SECOND = 4, 50
# The rates were chosen from 1e-4, 1e-3 and 1e-2, with folds 1 and 2 validating each other.
LINEAR = Recipe(iterations=200, lr=1e-2, precision="float32")
GCN = replace(LINEAR, lr=1e-3)
PAPER = replace(GCN, update="two-step")


@torch.no_grad()
def embed_files(files, name: str) -> np.ndarray:
    """One vector for each file. A clip shorter than four seconds is repeated."""
    extractor = WhisperFeatureExtractor.from_pretrained(name, chunk_length=SECONDS)
    backbone = PretrainedEncoder.from_name(name).eval()
    whisper = backbone.encoder
    # Whisper pads its input to 30 seconds. Dropping the later positions saves that work.
    positions = whisper.embed_positions.weight[: SECONDS * POSITIONS_A_SECOND]
    whisper.embed_positions = nn.Embedding.from_pretrained(positions)
    whisper.config.max_source_positions = len(positions)
    rate, vectors = extractor.sampling_rate, []
    for file in tqdm(files, "Embedding clips", leave=False, disable=None):
        waveform = np.resize(load_audio(file, rate), SECONDS * rate)
        spectrogram = extractor(waveform, sampling_rate=rate, return_tensors="pt").input_features
        vectors.append(backbone(spectrogram))
    return torch.cat(vectors).numpy()


def draw_rows(classes: np.ndarray, clips: int, seed: int) -> np.ndarray:
    """``clips`` random rows of each class. A seed's smaller draws are part of its larger ones."""
    names, counts = np.unique(classes, return_counts=True)
    if not 1 <= clips <= counts.min():
        raise ValueError(f"--clips must be from 1 to {counts.min()}, the rarest class's size.")
    order = np.random.default_rng(seed).permutation(len(classes))
    return np.concatenate([order[classes[order] == name][:clips] for name in names])


def shuffled(taxonomy: Taxonomy, seed: int) -> Taxonomy:
    """The same labels and group sizes, with the classes dealt to the groups at random."""
    parents, children = np.array(taxonomy.labels)[taxonomy.edge_index]
    dealt = np.random.default_rng(seed).permutation(children)
    return Taxonomy(taxonomy.labels, np.column_stack([parents, dealt]).tolist())


def models(width: int, taxonomy: Taxonomy, x, y, seed: int):
    """Yield each row's name, model and recipe. Every model starts from the same seed."""
    flat = Taxonomy(taxonomy.labels)
    for name, scorer, edges, recipe in [
        ("linear head", linear_head, flat, LINEAR),
        ("GCN, no edges", GCNLabelHead, flat, GCN),
        ("GCN, shuffled edges", GCNLabelHead, shuffled(taxonomy, seed), GCN),
        ("GCN, real graph", GCNLabelHead, taxonomy, GCN),
    ]:
        torch.manual_seed(seed)
        # A class's logit includes its parent's, so a control must change those edges too.
        options = {"graph": LabelGraph.from_taxonomy(edges), "sharing": edges, "multi_label": False}
        head = OntologyHead(width, taxonomy, head=scorer, x=x, transfer=False, pooling=0, **options)
        yield name, Classifier(nn.Identity(), head), recipe

    torch.manual_seed(seed)
    gcn = paper_head(width, LabelGraph.from_cooccurrence(y, labels=taxonomy), x)
    head = OntologyHead(width, taxonomy, head=gcn, transfer=True, pooling=0, level_weights=[1, 3])
    # The paper trains its backbone under this head. A linear layer stands in for that.
    yield "the paper's system", Classifier(nn.Linear(width, width), head), PAPER


def answers(train, classes, test, taxonomy: Taxonomy, x, seed: int):
    """Yield each row's name and the class that it gives to each test vector."""
    scaler = StandardScaler().fit(train)
    train, test = (torch.from_numpy(scaler.transform(each)) for each in (train, test))
    yield "logistic regression", LogisticRegression(max_iter=1000).fit(train, classes).predict(test)
    y, fine = taxonomy.encode(classes), taxonomy.levels[-1]
    for name, model, recipe in models(train.size(1), taxonomy, x, y, seed):
        fit(model, TensorDataset(train, y), recipe=replace(recipe, seed=seed), progress=False)
        probabilities = predict(model, test)
        yield name, np.array(taxonomy.labels)[fine][probabilities[:, fine].argmax(1).numpy()]


def main(argv: list[str] | None = None) -> Results:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--root", metavar="DIR", type=Path, required=True, help="UrbanSound8K's folder")
    add("--vectors", metavar="SOURCE", required=True, help="word vectors for the labels' names")
    add("--encoder", metavar="NAME", default="openai/whisper-tiny", help="a Whisper model")
    add("--clips", metavar="N", type=int, nargs="+", default=[1, 4, 16], help="clips a class")
    add("--seeds", metavar="N", type=int, nargs="+", default=[0, 1, 2], help="one for each draw")
    args = parser.parse_args(argv)

    data = UrbanSound8K(args.root)
    taxonomy, pool, test = data.taxonomy, data.recordings(1, 2), data.recordings(10)
    x = label_features(taxonomy, args.vectors)
    classes, truth = (np.ravel(taxonomy.decode(each.y)) for each in (pool, test))
    draws = {(k, seed): draw_rows(classes, k, seed) for k in args.clips for seed in args.seeds}
    drawn = np.unique(np.concatenate(list(draws.values())))
    vectors = embed_files([*(pool.files[row] for row in drawn), *test.files], args.encoder)

    results = Results()
    for (k, seed), rows in draws.items():
        train, tested = vectors[np.searchsorted(drawn, rows)], vectors[len(drawn) :]
        for name, predicted in answers(train, classes[rows], tested, taxonomy, x, seed):
            results.add(name, {str(k): f1_score(truth, predicted, average="macro")})
    print(f"Fine macro F1 on fold 10: mean ± standard deviation over the seeds {args.seeds}.")
    print(results.table({str(k): f"{k} a class" for k in args.clips}))
    return results


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
