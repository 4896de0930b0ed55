"""Between logits and log-probabilities, without losing a label that is all but sure.

Plain ``exp`` and ``log`` would round such a label to 1, and leave it no gradient. PyTorch's
``log1p`` and ``expm1`` are up to 25 times slower on a CPU than NumPy's, which serve where no
gradient is needed.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .._arrays import is_plain_cpu


def log_sigmoid(logits: Tensor) -> Tensor:
    if _suits_numpy(logits):
        z = logits.numpy()
        return torch.from_numpy(np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z))))
    # ONNX's sigmoid rounds to 0 too early to take its logarithm.
    return -F.softplus(-logits) if torch.compiler.is_exporting() else F.logsigmoid(logits)


def logit_of_log(log_p: Tensor) -> Tensor:
    """The inverse of :func:`log_sigmoid`, up to a logit of 69."""
    log_p = log_p.clamp(max=-1e-30)
    less_one = torch.from_numpy(np.expm1(log_p.numpy())) if _suits_numpy(log_p) else log_p.expm1()
    return log_p - less_one.neg().clamp(min=1e-30).log()


def _suits_numpy(values: Tensor) -> bool:
    return is_plain_cpu(values) and not values.requires_grad
