"""A user's own DDP loop. The file is also the program that each process runs."""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import distributed

from torch_onto import OntologyHead, Taxonomy


def train(folder):
    distributed.init_process_group("gloo")
    rank, tax = distributed.get_rank(), Taxonomy.from_dict({"animal": ["dog", "cat", "fox"]})
    torch.manual_seed(rank)
    head = OntologyHead(3, tax, y=["dog", "cat", "cat"])
    model = torch.nn.parallel.DistributedDataParallel(head)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        head.loss(model(torch.randn(2, 3)), tax.encode([["dog", "fox"][rank]] * 2)).backward()
        optimizer.step()
    answers = {"answers": head.eval()(torch.eye(3)).detach()}
    save_file(head.state_dict() | answers, Path(folder, f"{rank}.safetensors"))
    distributed.destroy_process_group()


def test_processes_with_different_labels_end_with_the_same_head(torchrun, tmp_path):
    torchrun(__file__, tmp_path)
    first, second = (load_file(tmp_path / f"{rank}.safetensors") for rank in (0, 1))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert first["pooling.counts"].tolist() == [3, 1, 2, 0]


if __name__ == "__main__":
    train(sys.argv[1])
