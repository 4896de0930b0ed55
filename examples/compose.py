"""The head on two models that have nothing to do with audio.

python examples/compose.py [--out DIR]
"""

import argparse

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GIN, global_mean_pool
from torch_geometric.utils import to_undirected

from torch_onto import Classifier, OntologyHead, Taxonomy
from torch_onto.metrics import f1_score, top_label
from torch_onto.train import Recipe, Results, fit, predict, results_folder


def image_task():
    """scikit-learn's 8 x 8 digits (Alpaydin and Kaynak), under a made-up taxonomy of shapes."""
    taxonomy = Taxonomy.from_dict(
        {"looped": list("0689"), "curved": list("235"), "straight": list("147")}
    )
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32)[:, None] / 16
    data = list(zip(images, taxonomy.encode(digits.target.astype(str)), strict=True))

    cnn = nn.Sequential(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
    return Classifier(cnn, OntologyHead(-1, taxonomy, multi_label=False)), data


class GraphEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.gnn = GIN(1, 32, num_layers=2, norm="batch_norm")

    def forward(self, graphs):
        return global_mean_pool(self.gnn(graphs.x, graphs.edge_index), graphs.batch)


def graph_task():
    """Synthetic graphs of four shapes and many sizes."""
    taxonomy = Taxonomy.from_dict({"tree": ["path", "star"], "cyclic": ["ring", "wheel"]})
    data = []
    for size in torch.randint(5, 30, (100,)).tolist():
        path = [(node, node + 1) for node in range(size - 1)]
        star, ring = [(size, node) for node in range(size)], [*path, (size - 1, 0)]
        for shape, edges in {
            "path": path,
            "star": star,
            "ring": ring,
            "wheel": ring + star,
        }.items():
            edge_index = to_undirected(torch.tensor(edges).T)
            x = torch.ones(int(edge_index.max()) + 1, 1)
            data.append(Data(x, edge_index, y=taxonomy.encode([shape])))

    return Classifier(GraphEncoder(), OntologyHead(32, taxonomy, multi_label=False)), data


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", metavar="DIR", help="by default a new folder under runs/")
    out = results_folder(parser.parse_args(argv).out, "compose")

    results = Results()
    for name, task in {"image": image_task, "graph": graph_task}.items():
        torch.manual_seed(0)
        model, data = task()
        train, test = data[: -len(data) // 5], data[-len(data) // 5 :]
        fit(model, train, recipe=Recipe(epochs=15))

        leaves = model.head.taxonomy.leaves
        y = torch.stack([item.y[0] if isinstance(item, Data) else item[1] for item in test])
        f1 = f1_score(top_label(predict(model, test)[:, leaves]), y[:, leaves])
        results.add(name, {"fine/macro_f1": f1.macro, "fine/micro_f1": f1.micro})
    results.write(out / "metrics.json")
    print(results.table({"fine/macro_f1": "macro F1", "fine/micro_f1": "accuracy"}))


if __name__ == "__main__":
    main()
