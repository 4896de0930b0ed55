"""Timing that is fair on a noisy machine."""

import statistics
import time

import torch


def median_seconds(jobs, *, budget=4.0, min_rounds=5):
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


def print_race(name, ours, *peers, **options):
    """One row: our time, each peer's, and the ratio to the fastest peer."""
    own, *others = median_seconds([ours, *peers], **options)
    times = (f"{1000 * seconds:,.1f} ms" for seconds in (own, *others))
    print_row(name, *times, f"{min(others) / own:.1f}x")


def _seconds(job):
    _wait_for_gpu()
    start = time.perf_counter()
    job()
    _wait_for_gpu()
    return time.perf_counter() - start


def _wait_for_gpu():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
