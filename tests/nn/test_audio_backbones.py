import pytest
import torch
from torch import nn
from torch.testing import assert_close

from torch_onto.nn import Cnn9Lstm, LightCnn


@pytest.mark.parametrize("backbone", [Cnn9Lstm, LightCnn])
@pytest.mark.parametrize("frames", [32, 101])
def test_any_length_and_silence_give_one_finite_vector(backbone, device, frames):
    model = backbone().to(device)
    output = model(torch.full((1, frames, 64), -100.0, device=device))
    assert output.shape == (1, model.out_channels)
    assert output.isfinite().all()
    with pytest.raises(ValueError, match="at least"):
        model(torch.zeros(1, 4, 64, device=device))


def test_the_papers_layers():
    model = Cnn9Lstm()
    convs = [layer for layer in model.convs if isinstance(layer, nn.Conv2d)]
    assert [conv.out_channels for conv in convs] == [64, 64, 128, 128, 256, 256, 512, 512]
    assert all(conv.bias is None and conv.kernel_size == (3, 3) for conv in convs)
    assert model.convs(torch.zeros(1, 1, 32, 64)).shape == (1, 512, 4, 8)
    assert (model.lstm.num_layers, model.lstm.hidden_size) == (1, 512)


def test_the_light_backbone_ignores_the_recording_level():
    model, features = LightCnn().eval(), 10 * torch.randn(2, 64, 64) - 40
    assert_close(model(features + 17), model(features))
