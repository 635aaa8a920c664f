"""Runs examples/train.py and prints JSON about it.

Arguments: STEPS [torch.profiler]. If STEPS is -, each line of input asks for some, and is answered
with their median time.
"""

import collections
import contextlib
import itertools
import json
import statistics
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[3] / "examples"))
from train import train

WARM_UP = 20


def take_turns() -> list[float]:
    steps, times = train(), []
    for line in sys.stdin:
        times += itertools.islice(steps, int(line))
        print("turn", statistics.median(times[-int(line) :]), flush=True)
    return times


def main() -> None:
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    profiler = torch.profiler.profile(activities=activities) if sys.argv[2:] else None
    with profiler or contextlib.nullcontext():
        times = (
            take_turns()
            if sys.argv[1] == "-"
            else list(itertools.islice(train(), int(sys.argv[1])))
        )
        stopping = time.perf_counter()
    stop_seconds = time.perf_counter() - stopping
    if sys.argv[1] == "-":
        return

    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    events = profiler.profiler.kineto_results.events() if profiler else []
    on_gpu = (event for event in events if event.device_type() == torch.autograd.DeviceType.CUDA)
    kernels = [
        event
        for event in on_gpu
        if not event.is_user_annotation() and not event.name().startswith("Mem")
    ]
    facts = {
        "step_ms": 1000 * statistics.median(times[WARM_UP:] or times),
        "stop_s": stop_seconds,
        "peak_mb": int(status["VmHWM"].split()[0]) * 1024 / 1e6,
        "cupti": sorted(path for path in mapped if "libcupti" in path),
        "kernels": collections.Counter(event.name() for event in kernels),
        "kernel_ns": sum(event.duration_ns() for event in kernels),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
