"""The term network against fastText supervised, and leave_one_out against an SVC for each fold.

The triples come from Wikipedia and WordNet. Both sides learn the hypernym from the hyponym and its
context, so ours trains on the triples as they are (paper=True). Settings are chosen on validation
triples: fastText's rate for each number of epochs, and our fewest epochs that are as accurate.
"""

import tempfile
from functools import cache
from itertools import islice
from pathlib import Path

import fasttext
import numpy as np
import torch
from joblib import Parallel, delayed
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from timing import (
    CORES,
    FASTTEXT_THREADS,
    arguments,
    duration,
    print_header,
    print_row,
    ratio,
    timed,
)

from torch_onto import DynamicWeightingEmbedding
from torch_onto.datasets import LabelledPairs
from torch_onto.hypernymy import PairClassifier, VectorFeatures, folds, leave_one_out
from torch_onto.text import Corpus, extract_triples, wordnet_pairs

BLOCKS = {"smoke": 1, "default": 150, "full": None}
"""Of text, with about 42,000 words in each."""


def triples_of(data, size, folder):
    blocks = islice(Corpus(data / "wikipedia").blocks(), BLOCKS[size])
    (folder / "text").write_text("\n".join(blocks), encoding="utf-8")
    pairs = wordnet_pairs(data / "nltk_data")
    return extract_triples(folder / "text", pairs, tagger=None, cooccurrence=False, progress=False)


def trained(triples, epochs):
    torch.manual_seed(0)
    embedding = DynamicWeightingEmbedding(len(triples.vocabulary))
    embedding.fit(triples, paper=True, epochs=epochs, progress=False)
    return embedding


@torch.no_grad()
def accuracy(embedding, triples):
    """The share of triples whose hypernym is the likeliest."""
    ids = (torch.from_numpy(a).long() for a in (triples.hyponym, triples.context, triples.ptr))
    parts = embedding.hidden(*ids).split(4096)
    best = torch.cat([embedding.log_probabilities(part).argmax(1) for part in parts])
    return np.mean(embedding.is_hypernym.nonzero()[best, 0].numpy() == triples.hypernym)


def against_fasttext(splits, folder):
    """The peer has its hierarchical softmax, and a token of its own for each hyponym."""
    for name, triples in splits.items():
        lines = (
            f"__label__{x.replace(' ', '_')} >{y.replace(' ', '_')} {' '.join(context)}\n"
            for x, y, context in triples
        )
        (folder / name).write_text("".join(lines), encoding="utf-8")

    def peer(epochs, lr):
        path = str(folder / "train")
        settings = {"loss": "hs", "epoch": epochs, "lr": lr, "thread": FASTTEXT_THREADS}
        try:
            model, seconds = timed(fasttext.train_supervised, path, verbose=0, **settings)
        except RuntimeError:  # It diverged at this rate.
            return 0.0, 0.0, 0.0
        tests = {name: model.test(str(folder / name)) for name in ("validation", "test")}
        # fastText leaves out the triples whose hypernym it has never seen.
        return *(n * share / len(splits[name]) for name, (n, share, _) in tests.items()), seconds

    @cache
    def ours(epochs):
        embedding, seconds = timed(trained, splits["train"], epochs)
        return *(accuracy(embedding, splits[name]) for name in ("validation", "test")), seconds

    trained(splits["test"], 1)  # This compiles the loop.
    title = f"{len(splits['train']):,} triples: our epochs, and fastText's"
    print_header(title, "our accuracy", "its accuracy", "our time", "its time", "ratio")
    for epochs in (1, 5, 10):
        goal, score, other = max(peer(epochs, lr) for lr in (0.25, 0.5, 1.0))
        fewest = next((own for own in range(1, 7) if ours(own)[0] >= goal), 6)
        reached, own_score, own = ours(fewest)
        times = duration(own), duration(other), ratio(other / own) if reached >= goal else "unmet"
        print_row(f"{fewest} and {epochs}", own_score, score, *times)


def against_svc(features, data, step=8):
    """The peer has a precomputed kernel. It runs a sample of the folds, and its time is scaled."""
    classifier, masks = PairClassifier(features), list(folds(data, "hypernym"))
    leave_one_out(classifier, LabelledPairs(data.pairs[::3], data.y[::3]), "hypernym")  # Compiles.
    result, own = timed(leave_one_out, classifier, data, "hypernym")
    kernel, once = timed(lambda: rbf_kernel(features(data.pairs), gamma=features.gamma))

    def refit(train, test):
        svm = SVC(C=classifier.C, kernel="precomputed")
        return svm.fit(kernel[np.ix_(train, train)], data.y[train]).predict(kernel[test][:, train])

    jobs = [delayed(refit)(*pair) for pair in masks[::step]]
    predicted, sampled = timed(Parallel(CORES, prefer="threads"), jobs)
    other = once + sampled * len(masks) / len(jobs)
    same = np.concatenate(predicted) == (result.scores > 0)[result.fold % step == 0]
    print_header("leave one out", "same answers", "our time", "SVC's", "ratio")
    times = duration(own), duration(other), ratio(other / own)
    print_row(f"ENTAILMENT, {len(masks):,} folds", f"{same.sum()} of {len(same)}", *times)


def main(args, folder):
    triples = triples_of(args.data, args.size, folder)
    order, held = np.random.default_rng(0).permutation(len(triples)), len(triples) // 20
    parts = zip(("test", "validation", "train"), np.split(order, [held, 2 * held]), strict=True)
    against_fasttext({name: triples[rows] for name, rows in parts}, folder)
    pairs = LabelledPairs.entailment(args.data / "hypernymy/entailment.tsv")
    if args.size == "smoke":
        pairs = LabelledPairs(pairs.pairs[::20], pairs.y[::20])
    against_svc(VectorFeatures(trained(triples, 3)), pairs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(arguments(__doc__), Path(name))
