import io

import torch

from torch_onto.plot import tsne


def test_a_panel_for_each_model_and_names_as_plain_text():
    names = [r"$\broken{$", "_hidden", "música, a/b"]
    figure = tsne({"first": torch.randn(30, 4), "$x^$": torch.randn(30, 8)}, names * 10)
    figure.savefig(io.BytesIO())
    assert [axes.get_title() for axes in figure.axes] == ["first", "$x^$"]
    assert [text.get_text().replace("\\$", "$") for text in figure.legends[0].get_texts()] == names
    assert [len(points.get_offsets()) for points in figure.axes[0].collections] == [10] * 3
