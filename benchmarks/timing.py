"""The scripts' arguments, timing that is fair on a noisy machine, and rows of Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch

CORES = torch.get_num_threads()
"""Every side gets this many. ``OMP_NUM_THREADS`` sets it."""
FASTTEXT_THREADS = max(CORES, 10)
"""Each of its threads initializes a tenth of the weights, so fewer can leave NaN in them."""


def arguments(description, **options):
    """``args.size`` is "smoke", "default" or "full". ``options`` are further flags."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    sizes = {"smoke": "a tiny run, whose times mean nothing", "full": "the full sizes"}
    for size, meaning in sizes.items():
        parser.add_argument(
            f"--{size}", dest="size", action="store_const", const=size, help=meaning
        )
    for name, settings in options.items():
        parser.add_argument(f"--{name}", **settings)
    parser.set_defaults(size="default")
    return parser.parse_args()


def timed(job, *args, **options):
    """The result of ``job(*args, **options)``, and its seconds."""
    _wait_for_gpu()
    start = time.perf_counter()
    result = job(*args, **options)
    _wait_for_gpu()
    return result, time.perf_counter() - start


def median_seconds(jobs, *, budget=3.0, rounds=3):
    """Run the jobs in turns, so that a slow moment hits all alike, and return their medians."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            time.sleep(0.15)  # The last job's threads spin for a while, and would slow this one.
            deadline = time.perf_counter() + budget / rounds / len(jobs)
            own.append(timed(job)[1])
            while time.perf_counter() < deadline:
                own.append(timed(job)[1])
    return [statistics.median(own) for own in times]


def race(cells, ours, *peers, size, **options):
    """Print a row: ``cells``, our time, the fastest peer's, and the ratio."""
    options = {"budget": 0, "rounds": 1} if size == "smoke" else options
    own, *others = median_seconds([ours, *peers], **options)
    print_row(*cells, duration(own), duration(min(others)), ratio(min(others) / own))


def in_new_process(function, *args, library=None, limit=None):
    """Call a script's function in a new Python, which imports torch_onto from ``library``."""
    script = Path(function.__code__.co_filename).resolve()
    call = f"{script.stem}.{function.__name__}(*{args!r})"
    code = f"import json, {script.stem}; print(json.dumps({call}))"
    env = os.environ | ({"PYTHONPATH": str(library.resolve())} if library else {})
    command = [sys.executable, "-c", code]
    printed = subprocess.check_output(command, cwd=script.parent, env=env, timeout=limit)
    return json.loads(printed.splitlines()[-1])


def print_header(*headings):
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))


def print_row(*cells):
    shown = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def duration(seconds):
    value, unit = next(
        (seconds * scale, unit)
        for scale, unit in [(1, "s"), (1e3, "ms"), (1e6, "µs")]
        if seconds * scale >= 1 or unit == "µs"
    )
    return f"{value:.{(value < 100) + (value < 10)}f} {unit}"


def ratio(value):
    return f"{value:.{(value < 20) + (value < 3)}f}x"


def _wait_for_gpu():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
