"""An optimizer for embedding tables."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

INITIAL_SQUARES = 1e-20


class RowAdagrad(torch.optim.Optimizer):
    """Adagrad with one accumulator for each row, for sparse gradients.

    A step touches only the batch's rows, and the state is a fraction of the table's size.
    """

    def __init__(self, tables: Iterable[Tensor], lr: float) -> None:
        super().__init__(tables, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is None:
                    continue
                if not self.state[table]:
                    self.state[table]["squares"] = table.new_full((len(table),), INITIAL_SQUARES)
                squares = self.state[table]["squares"]
                if table.grad.is_sparse:
                    summed = table.grad.coalesce()
                    rows, grad = summed.indices()[0], summed.values()
                else:
                    rows, grad = torch.arange(len(table), device=table.device), table.grad
                squares.index_add_(0, rows, torch.linalg.vector_norm(grad, dim=1).square())
                grad.mul_((squares[rows].rsqrt() * -group["lr"]).unsqueeze(1))
                table.index_add_(0, rows, grad)
