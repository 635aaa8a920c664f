"""Takes 10 steps of 20 kernels, and has torch.profiler watch steps 3 to 5 and step 8."""

import json

import torch
from torch.profiler import ProfilerActivity, profile


def steps(data: torch.Tensor, count: int) -> None:
    for _ in range(20 * count):
        data.sin_()
    torch.cuda.synchronize()


def watched(data: torch.Tensor, count: int) -> dict[str, int]:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        steps(data, count)
    events = profiler.profiler.kineto_results.events()
    launches = {event.correlation_id(): event for event in events if "LaunchKernel" in event.name()}
    kernels = [event for event in events if "sin_kernel" in event.name()]
    delays = [event.start_ns() - launches[event.correlation_id()].start_ns() for event in kernels]
    return {
        "kernels": len(kernels),
        "kernel_ns": sum(event.duration_ns() for event in kernels),
        "least_delay_ns": min(delays, default=0),
        "operators": sum(
            bool(event.kernels) for event in profiler.events() if event.name == "aten::sin_"
        ),
    }


def main() -> None:
    data = torch.ones(1 << 24, device="cuda")
    steps(data, 3)
    first = watched(data, 3)
    steps(data, 2)
    second = watched(data, 1)
    steps(data, 1)
    print(json.dumps({"windows": [first, second]}))


if __name__ == "__main__":
    main()
