"""A Hugging Face or timm model of images as a backbone."""

import inspect
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ..._extras import require
from ...io.images import Framing
from .pretrained import described, transformers, without_code, without_loading_bars

DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small"
_MOST_LEVELS_APART = 2
"""Pillow and torchvision round a resized pixel differently."""


class ImageEncoder(nn.Module):
    """A pretrained model that gives one vector for each image.

    Use :meth:`from_name` to load one. A transformer with a class token gives that token's state
    beside the mean of the patches' states. Any other model gives its own pooled output.

    Args:
        config: The model's configuration.
        framing: How an image is resized and cropped for the model. ``framing.pixels(image)``
            gives one item of the input.
        mean: What is subtracted from each channel, whose values run from 0 to 255.
        std: What each channel is then divided by.
        out_channels: The size of each vector. By default it is measured.
        model: The model itself. Without it, one is built with random weights.

    Shapes:
        - **input:** RGB pixels ``[batch, 3, height, width]`` from 0 to 255, usually in uint8
        - **output:** ``[batch, out_channels]``
    """

    def __init__(
        self,
        config: dict[str, Any],
        framing: Framing,
        mean: Sequence[float],
        std: Sequence[float],
        out_channels: int | None = None,
        model: Any = None,
    ) -> None:
        super().__init__()
        self.config, self.framing = without_code(config), framing
        self.mean, self.std = list(mean), list(std)
        if model is None:
            library = transformers()
            settings = _checked(library.AutoConfig.for_model(**self.config))
            model = library.AutoModel.from_config(settings, **_options(settings))
        self.encoder = getattr(model, "vision_model", model).float()  # As in CLIP.
        for name, parameter in self.encoder.named_parameters():
            parameter.requires_grad_(not name.endswith("mask_token"))  # Only pretraining uses it.
        self._has_class_token = hasattr(getattr(self.encoder, "embeddings", None), "cls_token")
        with torch.no_grad():
            blank = torch.zeros(1, 3, *framing.crop)
            self.out_channels = out_channels or self.eval()(blank).size(1)

    @classmethod
    def from_name(cls, name: str = DEFAULT_IMAGE_ENCODER) -> Self:
        """Load a model with safetensors weights and no code of its own, and its preprocessing.

        Args:
            name: Its name on the Hugging Face hub, such as ``"timm/resnet18.a1_in1k"``, or its
                folder.

        Returns:
            The encoder, on the CPU and in evaluation mode.
        """
        library = transformers()
        require("torchvision", "An image encoder", package='"torch-onto[encoders]"')
        config = _checked(library.AutoConfig.from_pretrained(name, trust_remote_code=False))
        if type(config) not in library.IMAGE_PROCESSOR_MAPPING:
            raise ValueError(f"{name} is no encoder of images. Try {DEFAULT_IMAGE_ENCODER}.")
        processor = library.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        framing, mean, std = _preprocessing(processor, name)
        with without_loading_bars():
            model = library.AutoModel.from_pretrained(
                name, config=config, use_safetensors=True, **_options(config)
            )
        return cls(described(model), framing, mean, std, model=model).eval()

    def forward(self, pixels: Tensor) -> Tensor:
        """Encode a batch.

        Args:
            pixels: ``[batch, 3, height, width]``, from 0 to 255.

        Returns:
            ``[batch, out_channels]``.
        """
        pixels = pixels.to(next(self.parameters()).dtype)
        mean, std = (pixels.new_tensor(own)[:, None, None] for own in (self.mean, self.std))
        output = self.encoder(pixel_values=(pixels - mean) / std)
        states = output.last_hidden_state
        if self._has_class_token:
            return torch.cat([states[:, 0], states[:, 1:].mean(1)], 1)
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        return states.mean(1) if states.dim() == 3 else states.mean((2, 3))


def _options(config: Any) -> dict[str, Any]:
    """A classifier's checkpoint has no weights for the pooling layer that ViT would add."""
    takes = inspect.signature(transformers().MODEL_MAPPING[type(config)]).parameters
    return {"trust_remote_code": False} | dict.fromkeys(takes.keys() & {"add_pooling_layer"}, False)


def _checked(config: Any) -> Any:
    """timm would fetch or unpickle what these name, and a saved file must never do either."""
    if config.model_type == "timm_wrapper":
        arguments = "".join(config.model_args or ())
        if ":" in config.architecture or "checkpoint" in arguments or "pretrained" in arguments:
            raise ValueError("The timm model's configuration names other files. Choose another.")
    return config


def _preprocessing(processor: Any, name: str) -> tuple[Framing, list[float], list[float]]:
    """What the model's own processor does, which is checked on a test image."""
    ramps = np.meshgrid(np.linspace(0, 255, 301), np.linspace(0, 255, 200))
    probe = Image.fromarray(np.dstack([*ramps, 255 - ramps[0]]).astype(np.uint8))
    expected = processor(probe, return_tensors="pt")["pixel_values"][0].numpy()
    framing, mean, std = (_of_timm if hasattr(processor, "data_config") else _of_transformers)(
        processor, expected.shape[-2:]
    )
    if expected.ndim == 3 and np.min(framing.resize) >= min(framing.crop):
        pixels = expected * std[:, None, None] + mean[:, None, None]
        if np.abs(framing.pixels(probe) - pixels).max() <= _MOST_LEVELS_APART:
            return framing, mean.tolist(), std.tolist()
    raise ValueError(
        f"{name} does more to an image than resize, crop and normalize it. Choose another encoder."
    )


def _of_timm(processor: Any, crop: tuple[int, int]) -> tuple[Framing, np.ndarray, np.ndarray]:
    settings = processor.data_config
    height, width = (int(side / settings["crop_pct"]) for side in crop)
    keeps_shape = settings["crop_mode"] == "center" and height == width
    resize = height if keeps_shape else (height, width)
    framing = Framing(resize, crop, settings["interpolation"], rounds_margin=True)
    return framing, 255 * np.array(settings["mean"]), 255 * np.array(settings["std"])


def _of_transformers(
    processor: Any, crop: tuple[int, int]
) -> tuple[Framing, np.ndarray, np.ndarray]:
    settings = processor.to_dict()
    size, share = settings["size"], settings.get("crop_pct")
    resize = size.get("shortest_edge") or (size.get("height", 0), size.get("width", 0))
    if share and isinstance(resize, int):  # ConvNeXt's, which crops only its smaller sizes.
        resize = int(resize / share) if resize < 384 else crop
    framing = Framing(resize, crop, Image.Resampling(settings["resample"]).name.lower())
    scale = 1 / settings["rescale_factor"] if settings.get("do_rescale") else 1
    normalizes = settings.get("do_normalize")
    mean, std = (settings["image_mean"], settings["image_std"]) if normalizes else (0, 1)
    return framing, np.full(3, mean) * scale, np.full(3, std) * scale
