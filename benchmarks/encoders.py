"""Encoding against sentence-transformers and Transformers, at their best of three batch sizes.

Both sides have the same weights. The least cosine between their vectors shows that they agree.
"""

from functools import partial
from itertools import batched

import numpy as np
import torch
from inputs import TEXTS, joined, offers
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.preprocessing import normalize
from timing import arguments, print_header, race
from transformers import AutoImageProcessor, AutoModel

from torch_onto.nn import Classifier, ImageEncoder, TextEncoder
from torch_onto.nn.backbones.image import DEFAULT_IMAGE_ENCODER
from torch_onto.pipeline.kinds import ImageInputs
from torch_onto.pipeline.samples import Samples
from torch_onto.text.encoders import DEFAULT_ENCODER
from torch_onto.train import choose_device, embed

COUNTS = {"smoke": 5, "default": 200, "full": 3000}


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


def images(args):
    """From files to vectors. Ours are the calls that ``torch-onto train`` makes."""
    encoder, device = ImageEncoder.from_name(DEFAULT_IMAGE_ENCODER), choose_device()
    processor = AutoImageProcessor.from_pretrained(DEFAULT_IMAGE_ENCODER)
    model = AutoModel.from_pretrained(DEFAULT_IMAGE_ENCODER).to(device)

    def ours(files):
        pixels = ImageInputs(encoder.framing).encode(Samples(list(map(str, files)), files)).inputs
        return embed(Classifier(encoder, torch.nn.Identity()), pixels, batch_size=16).numpy()

    @torch.inference_mode()
    def peer(files, batch_size):
        vectors = []
        for batch in batched(files, batch_size, strict=False):
            pixels = processor(list(map(Image.open, batch)), return_tensors="pt").to(device)
            states = model(**pixels).last_hidden_state
            vectors.append(torch.cat([states[:, 0], states[:, 1:].mean(1)], 1))
        return torch.cat(vectors).cpu().numpy()

    files = sorted(args.data.glob("grocery/train/**/*.jpg"))[: COUNTS[args.size] // 4]
    compare("photos", ours, peer, files, args.size)


if __name__ == "__main__":
    args = arguments(__doc__)
    print_header("encoding", "least cosine", "torch-onto", "the peer", "ratio")
    texts(args)
    images(args)
