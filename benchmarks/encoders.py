"""Encoding texts against sentence-transformers, at the best of three batch sizes.

Both sides have the same weights. The least cosine between their vectors shows that they agree.
"""

from functools import partial

import numpy as np
from inputs import TEXTS, joined, offers
from sentence_transformers import SentenceTransformer
from sklearn.preprocessing import normalize
from timing import arguments, print_header, race

from torch_onto.nn import TextEncoder
from torch_onto.text.encoders import DEFAULT_ENCODER
from torch_onto.train import choose_device

COUNTS = {"smoke": 4, "default": 200, "full": 3000}


def compare(name, ours, peer, samples, size):
    """``peer`` also takes a batch size."""
    cosines = np.vecdot(normalize(ours(samples)), normalize(peer(samples, batch_size=32)))
    peers = [partial(peer, samples, batch_size=batch) for batch in (8, 32, 128)]
    cells = f"{len(samples):,} {name}", f"{cosines.min():.4f}"
    race(cells, partial(ours, samples), *peers, size=size, budget=0, rounds=2)


def texts(args):
    frame, count = offers(args.data, "train"), COUNTS[args.size]
    ours = TextEncoder.from_name(DEFAULT_ENCODER).to(choose_device()).encode
    peer = SentenceTransformer(DEFAULT_ENCODER).encode
    compare("names of offers", ours, peer, frame["Name"][: 5 * count].tolist(), args.size)
    compare("whole offers", ours, peer, joined(frame[TEXTS][:count]), args.size)


if __name__ == "__main__":
    args = arguments(__doc__)
    print_header("encoding", "least cosine", "torch-onto", "the peer", "ratio")
    texts(args)
