"""The processes that a launcher started, if any did."""

import os

from accelerate import PartialState

from .._devices import Device, choose_device


def processes(device: Device = None) -> PartialState:
    """Join the process group that ``torchrun`` or ``accelerate launch`` set up, if there is one.

    Args:
        device: Where the processes compute. The first call fixes how they communicate.

    Returns:
        Accelerate's state, which has ``process_index`` and ``num_processes``.
    """
    # Unless it is told that there is no GPU, Accelerate ignores torchrun, and each trains alone.
    return PartialState(
        cpu=choose_device(device if "LOCAL_RANK" in os.environ else None).type == "cpu"
    )
