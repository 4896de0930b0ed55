"""Recordings to log-mel windows that a model can train on."""

from .augment import SpectrogramAugment
from .clips import AudioClips
from .features import extract_features, stored_features
from .loading import load_audio
from .log_mel import LogMel

__all__ = [
    "AudioClips",
    "LogMel",
    "SpectrogramAugment",
    "extract_features",
    "load_audio",
    "stored_features",
]
