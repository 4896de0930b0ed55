"""Timing that is fair on a noisy machine, and peak memory, as rows of Markdown."""

import ctypes
import re
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

# A process's peak starts at its parent's size, so a small one in between does the asking.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


class Python:
    """A job in a new process. Calling it gives what it printed."""

    def __init__(self, *arguments):
        self.command = [sys.executable, "-W", "ignore", *map(str, arguments)]

    def __call__(self, *launcher):
        done = subprocess.run([*launcher, *self.command], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done if launcher else done.stdout


command = partial(Python, "-m", "torch_onto")


class Run(NamedTuple):
    result: Any
    seconds: float
    peak: str


def run_once(job):
    """The peak is all of a new process's memory, or else how far the job raises this one's."""
    if sys.platform != "linux":  # Only Linux can restart a peak.
        return Run(*_timed(job), "-")
    if isinstance(job, Python):
        done, seconds = _timed(partial(job, sys.executable, "-S", "-c", _LAUNCHER))
        return Run(done.stdout, seconds, _megabytes(int(done.stderr.split()[-1])))
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _kilobytes("VmRSS")
    return Run(*_timed(job), _megabytes(_kilobytes("VmHWM") - before))


def median_seconds(jobs, *, budget=1.5, rounds=3):
    """Run the jobs in turns, so that a slow moment hits all alike, and return their medians."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            time.sleep(0.15)  # The last job's threads spin for a while, and would slow this one.
            deadline = time.perf_counter() + budget / rounds / len(jobs)
            own.append(_timed(job)[1])
            while time.perf_counter() < deadline:
                own.append(_timed(job)[1])
    return [statistics.median(own) for own in times]


def race(name, ours, *peers, agree=None, once=False, **options):
    """One row: our time, each peer's, the ratio to the fastest peer, and our peak memory.

    ``agree(ours, *peers)`` checks the results of a first run, and raises or returns False. With
    ``once``, for long jobs, that run is also the timed one.
    """
    runs = list(map(run_once, (ours, *peers)))
    if agree is not None and agree(*(run.result for run in runs)) in (False,):
        sys.exit(f"{name}: the results differ.")
    times, peak = [run.seconds for run in runs], runs[0].peak
    del runs
    if not once:
        times = median_seconds([ours, *peers], **options)
        peak = peak if isinstance(ours, Python) else run_once(ours).peak  # Without compilation.
    print_row(name, *map(duration, times), ratio(min(times[1:]) / times[0]), peak)


def race_header(title, *sides):
    print_header(title, *sides, "ratio", "our peak")


def print_header(*headings):
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def duration(seconds):
    value, unit = next(
        (seconds * scale, unit)
        for scale, unit in [(1, "s"), (1e3, "ms"), (1e6, "µs")]
        if seconds * scale >= 1 or unit == "µs"
    )
    return f"{value:.{(value < 100) + (value < 10)}f} {unit}"


def ratio(value):
    return f"{value:.{(value < 20) + (value < 3)}f}x"


def _timed(job):
    _wait_for_gpu()
    start = time.perf_counter()
    result = job()
    _wait_for_gpu()
    return result, time.perf_counter() - start


def _wait_for_gpu():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _kilobytes(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _megabytes(kilobytes):
    return f"{max(kilobytes, 0) * 1024 / 1e6:,.0f} MB"
