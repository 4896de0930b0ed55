"""``F.linear``, by the fastest kernel that PyTorch has for the processor."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from .._arrays import is_plain_cpu

# F.linear goes to MKL, which runs at half of oneDNN's speed on AMD's AVX-512 processors.
_HAS_FASTER_KERNEL = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.cpu, "get_capabilities")
    and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
)
_LEAST_PRODUCTS = 2**21
"""Below this, or twice this with gradients, the call costs more than the kernel saves."""
_LONG = 512


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not (_HAS_FASTER_KERNEL and _suits_kernel(x, weight)):
        return F.linear(x, weight, bias)
    multiply = _Product.apply if torch.is_grad_enabled() else _multiply
    return multiply(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class LazyLinear(nn.LazyLinear):
    cls_to_become = Linear


def _suits_kernel(x: Tensor, weight: Tensor) -> bool:
    return (
        type(x) in (Tensor, nn.Parameter)
        and type(weight) in (Tensor, nn.Parameter)
        and is_plain_cpu(x)
        and x.numel() * len(weight) >= _LEAST_PRODUCTS * (1 + torch.is_grad_enabled())
        and x.dim() > 1
        and x.size(-1) == weight.size(1)
        and x.dtype == weight.dtype == torch.float32
        and x.layout == weight.layout == torch.strided
        and torch._C._get_mkldnn_enabled()
        and not torch.is_autocast_enabled("cpu")
    )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _multiply(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        rows, inputs = grad.flatten(0, -2), x.flatten(0, -2)
        if torch.is_grad_enabled() or not is_plain_cpu(grad):  # The kernel has no derivative.
            return grad @ weight, rows.T @ inputs, rows.sum(0) if needs[2] else None
        return (
            _multiply(grad, weight.T) if needs[0] else None,
            _weight_gradient(inputs, rows) if needs[1] else None,
            rows.sum(0) if needs[2] else None,
        )


def _weight_gradient(x: Tensor, grad: Tensor) -> Tensor:
    """``grad.T @ x``. Long ones go as a 1 x 1 convolution's, which transposes neither side."""
    if len(x) < _LONG:
        return _multiply(grad.T, x.T)
    x, grad = (part.contiguous()[None, :, None].permute(0, 3, 1, 2) for part in (x, grad))
    return conv2d_weight(x, (grad.size(1), x.size(1), 1, 1), grad).flatten(1)


def _multiply(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not weight.T.is_contiguous():  # With other strides, oneDNN falls back to a plain loop.
        weight = weight.contiguous()
    bias = None if bias is None else bias.contiguous()
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
