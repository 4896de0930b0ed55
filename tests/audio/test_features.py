import os

import librosa
import numpy as np
import pytest
import soundfile
import torch

from torch_onto.audio import AudioClips, LogMel, extract_features, load_audio, stored_features

FORMATS = ["wav", "flac", "ogg", "mp3", "aiff"]


def noise(path, seconds=1.0, rate=32_000, channels=1, seed=0):
    samples = np.random.default_rng(seed).normal(0, 0.1, (int(seconds * rate), channels))
    soundfile.write(path, samples, rate)
    return path


def librosas_features(waveform):
    mel = librosa.feature.melspectrogram(
        y=waveform, sr=32_000, n_fft=1024, hop_length=500, n_mels=64, fmin=50, fmax=14_000
    )
    return librosa.power_to_db(mel, top_db=None).T


@pytest.mark.parametrize("seconds", [0.05, 4, 64, 70.3])
def test_log_mel_equals_librosas(device, seconds):
    waveform = np.random.default_rng(0).normal(0, 0.1, round(seconds * 32_000)).astype("f4")
    features = LogMel()(torch.from_numpy(waveform).to(device)).cpu()
    assert features.shape == (LogMel().frames(seconds), 64)
    np.testing.assert_allclose(features, librosas_features(waveform), atol=2e-3)


@pytest.mark.parametrize("shape", [(9000,), (2, 3, 9000)])
def test_a_waveform_with_gradients_has_the_same_features(shape):
    waveform = torch.randn(shape, requires_grad=True)
    features = LogMel()(waveform)
    torch.testing.assert_close(features, LogMel()(waveform.detach()), atol=1e-4, rtol=0)
    assert torch.autograd.grad(features.sum(), waveform)[0].any()


@pytest.mark.parametrize("suffix", FORMATS)
def test_loading_equals_librosas(tmp_path, suffix):
    path = noise(tmp_path / f"música 1.{suffix}", rate=44_100, channels=2)
    np.testing.assert_allclose(load_audio(path), librosa.load(path, sr=32_000)[0], atol=1e-6)


def test_real_files_in_odd_encodings(shared):
    files = sorted((shared / "data/audio-formats").iterdir())
    assert len(files) == 8
    for file, features in zip(files, extract_features(files), strict=True):
        expected = librosas_features(librosa.load(file, sr=32_000)[0])
        np.testing.assert_allclose(features.clamp(min=-60), expected.clip(-60), atol=0.02)
        assert features.isfinite().all()


def test_silence_and_a_single_sample(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(1), 32_000)
    assert extract_features([tmp_path / "a.wav"])[0].tolist() == [[-100.0] * 64]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    good, bad = noise(tmp_path / "good.wav"), noise(tmp_path / f"bad.{suffix}", seconds=3)
    os.truncate(bad, int(kept * bad.stat().st_size))
    with pytest.raises(ValueError, match=rf"1 of 2 audio files.*\n.*bad\.{suffix}"):
        extract_features([good, bad])


def test_a_wav_written_to_a_pipe_is_not_truncated(tmp_path):
    path = noise(tmp_path / "a.wav")
    data = path.read_bytes()
    path.write_bytes(data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:])
    assert len(load_audio(path)) == 32_000


def test_every_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"a\.wav does not exist.\n.*b\.wav does not exist"):
        extract_features([tmp_path / "a.wav", tmp_path / "b.wav"])


def test_the_cache_is_used_and_never_stale(tmp_path, monkeypatch):
    path, cache, threads = noise(tmp_path / "a.wav"), tmp_path / "cache", torch.get_num_threads()
    first = extract_features([path, path], cache=cache)[0]
    assert torch.get_num_threads() == threads
    with monkeypatch.context() as patch:
        patch.delattr("torch_onto.audio.features.load_audio")
        assert torch.equal(extract_features([path], cache=cache)[0], first)

    os.truncate(next(cache.rglob("*.npy")), 200)
    assert torch.equal(extract_features([path], cache=cache)[0], first)
    assert extract_features([path], LogMel(bands=32), cache=cache)[0].shape == (65, 32)

    before = path.stat()
    os.utime(noise(path, seed=1), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert torch.equal(extract_features([path], cache=cache)[0], LogMel()(load_audio(path)))


def test_a_long_recording_is_resampled_as_a_whole_one_is(tmp_path):
    path = tmp_path / "long.wav"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 11_025 * 81 + 7), 11_025)
    np.testing.assert_allclose(load_audio(path, 8000), librosa.load(path, sr=8000)[0], atol=1e-5)


def test_stored_features_equal_those_in_memory_and_hold_no_file_open(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 8000), 8000)
    stored = stored_features([path] * 3, cache=tmp_path)
    torch.testing.assert_close(list(stored), extract_features([path] * 3))
    window, _ = AudioClips(stored, frames=10)[0]
    assert window.untyped_storage().nbytes() == window.nbytes
