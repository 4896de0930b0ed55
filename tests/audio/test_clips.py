import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from torch_onto.audio import AudioClips, SpectrogramAugment


def ramp(frames):
    return torch.arange(float(frames))[:, None]


@given(st.integers(1, 200), st.integers(1, 50))
def test_windows_cover_every_frame(length, frames):
    windows = torch.stack([window for window, _ in AudioClips([ramp(length)], frames=frames)])
    assert windows.shape[1] == frames
    assert windows.unique().tolist() == list(range(length))


@pytest.mark.parametrize(("padding", "tail"), [("repeat", [0, 1, 0]), ("silence", [-100] * 3)])
def test_padding(padding, tail):
    assert AudioClips([ramp(2)], frames=5, padding=padding)[0][0][:, 0].tolist() == [0, 1, *tail]


def test_windows_carry_their_targets_and_pool_back():
    clips = AudioClips([ramp(8), ramp(3)], torch.tensor([[1.0], [0.0]]), frames=4)
    assert [y.item() for _, y in clips] == [1, 1, 0]
    assert [y.item() for _, y in clips.select([1])] == [0]
    scores = torch.tensor([[-3.0], [-1.0], [5.0]])
    assert clips.pool(scores).tolist() == [[-1], [5]]
    assert clips.pool(scores, "mean").tolist() == [[-2], [5]]


def test_augmentation_acts_in_training_only(device):
    features = torch.randn(2, 100, 64, device=device)[:1].repeat(2, 1, 1)
    augment = SpectrogramAugment(crop=40)
    first, second = augment(features)
    assert first.shape == (40, 64)
    assert not torch.allclose(first, second)
    assert augment.eval()(features) is features


def test_without_a_crop_an_event_is_never_cut_out():
    features = torch.zeros(200, 100, 64)
    features[:, -2:] = 1
    changed = SpectrogramAugment(equalize=0, mask=0)(features)
    assert_close(changed.amax((1, 2)), torch.ones(200))
