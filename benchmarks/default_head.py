"""OntologyHead against nn.Linear, the least that any head can do. Usage: default_head.py [DATA]."""

from functools import partial

import numpy as np
import torch
from inputs import data_folder, training_step, tree
from timing import race, race_header
from torch import nn

from torch_onto import OntologyHead, Taxonomy
from torch_onto.nn import masked_bce


def zipf_labels(tax, count):
    frequency = 1 / np.arange(1, len(tax.leaves) + 1)
    rng = np.random.default_rng(0)
    leaves = rng.permutation(np.array(tax.labels)[tax.leaves])
    return rng.choice(leaves, count, p=frequency / frequency.sum()).tolist()


def with_linear(tax):
    """A head that has counted 100,000 samples, and an nn.Linear with its weights."""
    head, linear = OntologyHead(512, tax, y=zipf_labels(tax, 100_000)), nn.Linear(512, len(tax))
    linear.load_state_dict({"weight": head.scorer.own.weight, "bias": head.scorer.bias})
    return head, linear


def training(taxonomies):
    race_header("training step, labels", "OntologyHead", "nn.Linear")
    for tax, batch in taxonomies:
        head, linear = with_linear(tax)
        h, y = torch.randn(batch, 512, requires_grad=True), tax.encode(zipf_labels(tax, batch))
        torch.testing.assert_close(head.loss(head(h), y), masked_bce(linear(h), y))
        steps = training_step(head, h, y, head.loss), training_step(linear, h, y, masked_bce)
        race(f"{len(tax):,}, batch of {batch:,}", *steps)


@torch.inference_mode()
def deployed(tax, head, linear):
    def answer(h):
        return tax.decode(head.probabilities(head(h)))

    race_header("head, coherent and decode", "OntologyHead", "nn.Linear and a sigmoid")
    for batch in (1, 1024):
        h = torch.randn(batch, 512)
        torch.testing.assert_close(head(h)[:, tax.roots], linear(h)[:, tax.roots])
        peer = partial(nn.Sequential(linear, nn.Sigmoid()), h)
        race(f"{len(tax):,} labels, batch of {batch:,}", partial(answer, h), peer)


def main(data):
    genes = Taxonomy.read(data / "hmc/cellcycle_GO.train.arff.gz")
    sounds = Taxonomy.read(data / "sonyc-ust/dcase-ust-taxonomy.yaml")
    training([(sounds, 32), (genes, 1), (genes, 32), (genes, 1024), (tree(40_000), 32)])
    products = Taxonomy.read(data / "taxonomies/taxonomy-with-ids.en-US.txt")
    head, linear = with_linear(products)
    deployed(products, head.eval(), linear)


if __name__ == "__main__":
    main(data_folder())
