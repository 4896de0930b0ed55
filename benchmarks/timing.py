"""Timing that is fair on a noisy machine, and the inputs that several benchmarks share."""

import ctypes
import re
import statistics
import sys
import time
from pathlib import Path

import torch

from torch_onto import Taxonomy


def median_seconds(jobs, *, budget=1.5, min_rounds=3):
    """Run the jobs in turns, so that a slow moment hits all alike, and return their medians."""
    for job in jobs:
        job()
    times, deadline = [[] for _ in jobs], time.perf_counter() + budget
    while len(times[0]) < min_rounds or time.perf_counter() < deadline:
        for job, own in zip(jobs, times, strict=True):
            own.append(_seconds(job))
    return [statistics.median(own) for own in times]


def print_header(*headings):
    print_row(*headings)
    print_row(*["---"] * len(headings))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_race(name, ours, *peers, memory=True, **options):
    """One row: our time, each peer's, the ratio to the fastest peer, and our peak memory."""
    own, *others = median_seconds([ours, *peers], **options)
    times = (f"{1000 * t:,.{2 if t < 0.01 else 0}f} ms" for t in (own, *others))
    ratio = min(others) / own
    print_row(
        name, *times, f"{ratio:.{2 if ratio < 2 else 1}f}x", peak_memory(ours) if memory else "-"
    )


def print_race_header(title, *sides):
    print()
    print_header(title, *sides, "ratio", "our peak")


def peak_memory(job):
    """How far the job raises this process's resident memory. Only Linux can restart a peak."""
    if sys.platform != "linux":
        return "-"

    def kilobytes(key):
        return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    job()
    return f"{max(kilobytes('VmHWM') - before, 0) / 1000:,.0f} MB"


def tree(size):
    return Taxonomy.from_edges([(f"n{n // 8}", f"n{n}") for n in range(1, size)])


def training_step(module, h, y, loss=torch.nn.functional.binary_cross_entropy_with_logits):
    optimizer = torch.optim.SGD(module.parameters(), 1e-3)

    def step():
        optimizer.zero_grad()
        h.grad = None
        loss(module(h), y).backward()
        optimizer.step()

    return step


def _seconds(job):
    _wait_for_gpu()
    start = time.perf_counter()
    job()
    _wait_for_gpu()
    return time.perf_counter() - start


def _wait_for_gpu():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
