"""The budgets that need an NVIDIA GPU, nvcc and PyTorch."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from results import ROOT, Command, Spanwise, in_turn, run, show
from toolkit import PROGRAMS, compile_bare_cupti, compile_cuda
from turns import step_seconds

STEPS, TURNS = 200, 8
LAUNCHING = ROOT / "bench/launch.cu"
TRAINING = PROGRAMS / "measured_training.py"


def find_nsys() -> Path:
    """Nsight Compute brings one too."""
    found = shutil.which("nsys") or next(
        Path("/opt/nvidia").glob("nsight-compute/*/host/target-linux-x64/nsys"), None
    )
    return Path(found) if found else sys.exit("Nsight Systems (nsys) was not found")


def launch(spanwise: Spanwise, rounds: int) -> None:
    program = compile_cuda(LAUNCHING, spanwise.scratch)
    bare = f"CUDA_INJECTION64_PATH={compile_bare_cupti(spanwise.scratch)}"
    variants: dict[str, Callable[[], Command]] = {
        "plain": lambda: [program],
        "bare CUPTI": lambda: ["env", bare, program],
        "Spanwise": lambda: spanwise.recording("--no-sample", program),
    }
    # A turn is long enough to pay its share of buffer handling and flushing.
    seconds = step_seconds(variants, copies=rounds, turns=12, steps=25000)
    spanwise.check_recordings()
    cost = {name: 1e6 * each for name, each in seconds.items()}
    beside = ", ".join(f"{name} {microseconds:.2f} us" for name, microseconds in cost.items())
    show(
        "A kernel launch",
        cost["Spanwise"] / cost["bare CUPTI"],
        "x bare CUPTI",
        at_most=1.03,
        beside=beside,
    )


def paused(spanwise: Spanwise, rounds: int) -> None:
    program = compile_cuda(LAUNCHING, spanwise.scratch)

    def waiting(*command: str | Path) -> Command:
        return spanwise.recording("--paused", *command)

    def attached(option: str = "") -> Command:
        attach = (
            f"{spanwise.binary} attach $PPID {option} --duration 300ms -o {spanwise.new_folder()}"
        )
        return [program, f"setsid --fork {attach} | cat"]

    variants: dict[str, Callable[[], Command]] = {
        "plain": lambda: [program],
        "after an attach": attached,
        "after one with --detach-cupti": lambda: attached("--detach-cupti"),
        "before any window": lambda: waiting(program),
        "after a window": lambda: waiting(program, "window"),
        "after such a window with --detach-cupti": lambda: waiting(
            "--detach-cupti", program, "window"
        ),
    }
    seconds = step_seconds(variants, copies=rounds, turns=20, steps=5000)
    plain = seconds.pop("plain")
    for name, each in seconds.items():
        beside = f"alone {1e6 * plain:.2f} us"
        show(f"A launch {name}", 100 * (each / plain - 1), "% slower", at_most=1, beside=beside)


def nsight(spanwise: Spanwise) -> Command:
    options = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none"]
    return [find_nsys(), "profile", *options, "-o", spanwise.new_folder() / "nsight"]


def step(spanwise: Spanwise, rounds: int) -> None:
    program: Command = [sys.executable, TRAINING, "-"]
    bare = f"CUDA_INJECTION64_PATH={compile_bare_cupti(spanwise.scratch)}"
    variants: dict[str, Callable[[], Command]] = {
        "plain": lambda: program,
        "Spanwise": lambda: spanwise.recording("--no-sample", *program),
        "Spanwise, sampling": lambda: spanwise.recording(*program),
        "Nsight Systems": lambda: [*nsight(spanwise), *program],
        "bare CUPTI": lambda: ["env", bare, *program],
        "torch.profiler": lambda: [*program, "torch.profiler"],
    }
    seconds = step_seconds(variants, copies=rounds, turns=TURNS)
    spanwise.check_recordings()
    plain = seconds.pop("plain")
    added = {name: each / plain - 1 for name, each in seconds.items()}
    beside = f"plain {1000 * plain:.1f} ms; " + ", ".join(
        f"{name} {share:+.0%}" for name, share in added.items()
    )
    show(
        "Time added to a PyTorch step",
        added["Spanwise"] / added["Nsight Systems"],
        "x Nsight Systems",
        at_most=0.5,
        beside=beside,
    )
    show(
        "The same, with sampling",
        added["Spanwise, sampling"] / added["Nsight Systems"],
        "x Nsight Systems",
        at_most=1,
    )


def training(spanwise: Spanwise, _rounds: int) -> None:
    """Memory and sizes hardly vary, so each variant runs once."""
    program: Command = [sys.executable, TRAINING, str(STEPS)]
    variants = {
        "plain": lambda: run(program),
        "Spanwise": lambda: spanwise.record(program),
        "Nsight Systems": lambda: run([*nsight(spanwise), *program]),
        "torch.profiler": lambda: run([*program, "torch.profiler"]),
    }
    results = in_turn(1, variants)
    plain = results.pop("plain")
    memory = {name: figures["peak_mb"] - plain["peak_mb"] for name, figures in results.items()}
    ours = memory.pop("Spanwise")
    show(
        "Memory added to PyTorch",
        ours,
        "MB",
        at_most=64,
        beside=", ".join(f"{name} {size:.0f} MB" for name, size in memory.items()),
    )
    stopping = f"torch.profiler takes {results['torch.profiler']['stop_s']:.1f} s to stop"
    show(
        "From PyTorch's exit to the summary",
        results["Spanwise"]["exit_s"],
        "s",
        at_most=1,
        beside=stopping,
    )
    show(
        "On disk, PyTorch, arguments included",
        results["Spanwise"]["bytes_per_event"],
        "bytes an event",
        at_most=8,
    )
