"""Extraction, training and leave-one-out for term embeddings.

Usage: terms.py TRIPLES [DATA_FOLDER], where TRIPLES is the file that examples/hypernymy.py saved.
These jobs take seconds to minutes, so each is timed once, after its compilation.
"""

import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import fasttext
import numpy as np
import spacy
import torch
import torch.nn.functional as F
from joblib import Parallel, delayed
from sklearn.svm import SVC
from timing import Python, duration, print_header, print_row, race, race_header, ratio, run_once

from torch_onto import DynamicWeightingEmbedding
from torch_onto.datasets import LabelledPairs
from torch_onto.hypernymy import PairClassifier, VectorFeatures, folds, leave_one_out
from torch_onto.text import Corpus, Triples, extract_triples, without_pairs, wordnet_pairs
from torch_onto.text.terms import split_sentences

THREADS = torch.get_num_threads()


def timed(job, *args, **options):
    return run_once(partial(job, *args, **options))


def trained(triples, epochs=3, **options):
    """On the triples as they are, which is the job that the peers do."""
    torch.manual_seed(0)
    embedding = DynamicWeightingEmbedding(len(triples.vocabulary), 100)
    embedding.fit(triples, paper=True, epochs=epochs, progress=False, **options)
    return embedding


def tensors(triples):
    return [torch.from_numpy(ids).long() for ids in (triples.hyponym, triples.context, triples.ptr)]


@torch.no_grad()
def accuracy(embedding, triples):
    """The share of triples whose hypernym is the likeliest."""
    h = embedding.hidden(*tensors(triples))
    best = torch.cat([embedding.log_probabilities(part).argmax(1) for part in h.split(4096)])
    return np.mean(embedding.is_hypernym.nonzero()[best, 0].numpy() == triples.hypernym)


def hidden_layer(triples):
    """Equation 1 as a module, forward and backward, against PyTorch's own sparse lookups."""
    embedding = DynamicWeightingEmbedding(len(triples.vocabulary), 100, sparse=True)

    def plain(hyponym, context, ptr):
        own = F.embedding(hyponym, embedding.weight, sparse=True)
        around = F.embedding_bag(context, embedding.weight, ptr[:-1], sparse=True)
        return torch.where(ptr.diff()[:, None] > 0, (own + around) / 2, own)

    def step(hidden, batch):
        h = hidden(*tensors(batch))
        return h, torch.autograd.grad(h.square().sum(), embedding.weight)[0].coalesce().values()

    race_header("hidden, triples", "DynamicWeightingEmbedding", "embedding_bag")
    for size in (1, 1024, 10_240):
        jobs = (partial(step, hidden, triples[:size]) for hidden in (embedding.hidden, plain))
        race(f"{size:,}", *jobs, agree=partial(torch.testing.assert_close, atol=1e-4, rtol=1e-3))


def against_fasttext(train, test, folder):
    """The peer gets its own token for each hyponym, and the best of its losses and rates."""
    for name, triples in (("train", train), ("test", test)):
        lines = (
            f"__label__{x.replace(' ', '_')} >{y.replace(' ', '_')} {' '.join(c)}\n"
            for x, y, c in triples
        )
        (folder / name).write_text("".join(lines))
    ours = [timed(trained, train, epochs=epochs) for epochs in (1, 2, 3, 5)]
    ours = [run._replace(result=accuracy(run.result, test)) for run in ours]
    print_header(
        f"fastText's settings, {len(train):,} triples",
        "its accuracy",
        "its time",
        "our accuracy",
        "our time",
        "ratio",
        "our peak",
    )
    for epochs, lr in [(1, 0.5), (2, 0.5), (5, 0.25), (5, 0.5), (10, 0.25)]:
        options = {
            "loss": "hs",
            "epoch": epochs,
            "lr": lr,
            "dim": 100,
            "thread": THREADS,
            "verbose": 0,
        }
        model, seconds, _ = timed(fasttext.train_supervised, str(folder / "train"), **options)
        count, precision, _ = model.test(str(folder / "test"))
        theirs = count * precision / len(test)
        own = next((run for run in ours if run.result >= theirs), ours[-1])
        gain = ratio(seconds / own.seconds) if own.result >= theirs else "not reached"
        cells = f"{theirs:.3f}", duration(seconds), f"{own.result:.3f}", duration(own.seconds)
        print_row(f"epoch={epochs}, lr={lr}", *cells, gain, own.peak)


def against_full_softmax(train, test, entailment):
    """On a tenth of the triples, in a vocabulary of their own, so that the full softmax ends."""
    both = Triples.from_words([*train[:100_000], *test])
    train, test = both[:100_000], both[100_000:]
    print_header(
        f"100,000 triples, {len(both.vocabulary):,} words",
        "time",
        "hypernym accuracy",
        "ENTAILMENT",
        "ratio",
        "peak",
    )
    runs = {"full softmax": timed(trained, train, negatives=None), "default": timed(trained, train)}
    for name, (embedding, seconds, peak) in runs.items():
        downstream = leave_one_out(
            PairClassifier(VectorFeatures(embedding)), entailment, "hypernym"
        ).figures()
        cells = (f"{accuracy(embedding, test):.3f}", f"{downstream['accuracy']:.3f}")
        print_row(
            name, duration(seconds), *cells, ratio(runs["full softmax"].seconds / seconds), peak
        )


def papers_size(path):
    """In a process of its own: 15.5 million triples, made by repeating the real ones."""
    real, size, words = Triples.load(path), 15_499_173, 1_000_000
    lengths = np.resize(np.diff(real.ptr), size)
    ptr = np.concatenate([[0], lengths.cumsum()])
    context = np.resize(real.context, ptr[-1])
    # More text has more rare words.
    context[::100] = np.random.default_rng(0).integers(words, size=len(context[::100]))
    ends = (np.resize(ids, size) for ids in (real.hypernym, real.hyponym))
    with tempfile.TemporaryDirectory() as folder:
        Triples(list(map(str, range(words))), *ends, context, ptr).save(
            stored := Path(folder) / "t"
        )
        print_header(
            "15.5 million triples, 1 million words", "file", "one pass", "peak of the process"
        )
        seconds, _, peak = run_once(Python(__file__, "--one-pass", stored))
        size = f"{stored.stat().st_size / 1e9:.2f} GB"
        print_row("load and train", size, duration(float(seconds)), peak)


def extraction(data, folder):
    """The peer only runs its pipeline, on sentences split beforehand, and matches nothing."""
    pairs = wordnet_pairs(data / "nltk_data")
    race_header("text, all WordNet's pairs", "extract_triples", "spaCy's full pipeline")
    for blocks in (4, 40):
        text = "".join(islice(Corpus(data / "wikipedia/english/wiki_03.xz").blocks(), blocks))
        (folder / "text").write_text(text)
        sentences = split_sentences(text)
        parts = [delayed(run_pipeline)(sentences[start::THREADS]) for start in range(THREADS)]
        ours = partial(extract_triples, folder / "text", pairs, cooccurrence=False, progress=False)
        race(f"{len(text.split()):,} words", ours, partial(Parallel(THREADS), parts), once=True)


def run_pipeline(sentences):
    return sum(1 for _ in spacy.load("en_core_web_sm").pipe(sentences, batch_size=128))


def leave_out(features, sets):
    """The peer refits on every core. It runs a sample of the folds, and its time is scaled up."""
    print_header(
        "leave one out",
        "folds",
        "leave_one_out",
        "SVC for each fold",
        "ratio",
        "same predictions",
        "our peak",
    )
    for name, (data, held_out, step) in sets.items():
        result, own, peak = timed(leave_one_out, PairClassifier(features), data, held_out)
        rows, masks = features(data.pairs), list(folds(data, held_out))

        def refit(train, test, rows=rows, y=data.y):
            svm = SVC(C=8, gamma=features.gamma, cache_size=2000)
            return svm.fit(rows[train], y[train]).predict(rows[test])

        jobs = [delayed(refit)(*pair) for pair in masks[::step]]
        predicted, peer, _ = timed(Parallel(THREADS, prefer="threads"), jobs)
        peer *= len(masks) / len(jobs)
        same = np.concatenate(predicted) == (result.scores > 0)[result.fold % step == 0]
        cells = (
            duration(own),
            duration(peer),
            ratio(peer / own),
            f"{same.sum()} of {len(same)}",
            peak,
        )
        print_row(name, f"{len(masks)} ({len(jobs)} for SVC)", *cells)


def main(path, data=Path("../shared/data")):
    bless = LabelledPairs.bless(data / "hypernymy/BLESS.txt")
    entailment = LabelledPairs.entailment(data / "hypernymy/entailment.tsv")
    triples = Triples.load(path)
    triples = triples.only(without_pairs(triples.pairs, bless.pairs + entailment.pairs))
    order = np.random.default_rng(0).permutation(len(triples))
    train, test = triples[order[20_000:]], triples[order[:20_000]]
    features = VectorFeatures(trained(triples))
    leave_one_out(
        PairClassifier(features),
        LabelledPairs(entailment.pairs[::20], entailment.y[::20]),
        "concept",
    )
    hidden_layer(train)
    with tempfile.TemporaryDirectory() as folder:
        for part in (train[:100_000], train):
            against_fasttext(part, test, Path(folder))
        against_full_softmax(train, test, entailment)
        papers_size(path)
        leave_out(
            features, {"ENTAILMENT": (entailment, "hypernym", 8), "BLESS": (bless, "concept", 25)}
        )
        extraction(data, Path(folder))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one-pass"]:
        print(timed(trained, Triples.load(sys.argv[2]), epochs=1).seconds)
    elif len(sys.argv) > 1:
        main(*map(Path, sys.argv[1:]))
    else:
        sys.exit(__doc__)
