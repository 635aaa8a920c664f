"""The budgets that need no GPU."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from results import Command, Figures, Spanwise, in_turn, run, show
from turns import step_seconds

RANGES = 50_000_000
TURNS, ROUNDS_IN_A_TURN = 60, 512


def ranges(spanwise: Spanwise, rounds: int) -> None:
    program = spanwise.binary.with_name("bench-ranges")
    tracy = spanwise.binary.with_name("bench-tracy")
    variants = {
        "counter": lambda: run([program, "counter", str(RANGES)]),
        "one name": lambda: spanwise.record([program, "one-name", str(RANGES)]),
        "1,000 names": lambda: spanwise.record([program, "many-names", str(RANGES)]),
        "Tracy": lambda: run([tracy]),
    }
    results = in_turn(rounds, variants)
    counter, ours, theirs = results["counter"], results["one name"], results["Tracy"]
    beside = (
        f"Spanwise {ours['ns']:.1f} ns, two reads {counter['ns']:.1f} ns, "
        f"Tracy {theirs['static_ns']:.0f} ns"
    )
    show(
        "A range, one name",
        ours["ns"] / counter["ns"],
        "x two TSC reads",
        at_most=1.5,
        beside=beside,
    )
    many = results["1,000 names"]
    beside = (
        f"Spanwise {many['ns']:.1f} ns, Tracy with a run-time name {theirs['run_time_ns']:.0f} ns"
    )
    show(
        "A range, 1,000 names in turn",
        many["ns"] / counter["ns"],
        "x two TSC reads",
        at_most=1.5,
        beside=beside,
    )
    show("On disk, a tight loop", ours["bytes_per_event"], "bytes a range", at_most=4)
    show(
        "Memory added to a tight loop",
        max(ours["peak_mb"], many["peak_mb"]) - counter["peak_mb"],
        "MB",
        at_most=64,
    )


def windows(spanwise: Spanwise, rounds: int) -> None:
    def under(option: str, mode: str) -> Figures:
        program: Command = [spanwise.binary.with_name("bench-ranges"), mode, str(RANGES)]
        return run(spanwise.recording(option, *program))

    variants = {
        "paused": lambda: under("--paused", "one-name"),
        "outside a range": lambda: under("--range=other", "many-names"),
        "stopped": lambda: under("--duration=500ms", "serve"),
    }
    results = in_turn(rounds, variants)
    show("A range while paused", results["paused"]["ns"], "ns", at_most=10)
    show("The same with 1,000 names, under --range", results["outside a range"]["ns"], "ns")
    show(
        "The longest pause of a busy loop whose capture stops",
        results["stopped"]["longest_ms"],
        "ms",
        at_most=1000,
    )


def meters(spanwise: Spanwise, rounds: int) -> None:
    program: Command = [spanwise.binary.with_name("bench-ranges"), "one-name", "200000"]

    def under(*options: str) -> Callable[[], Figures]:
        return lambda: spanwise.record(program, options=options)

    names = ["cpu_ns", "minor_faults", "perf_faults", "resident_bytes", "read_bytes"]
    variants = {name: under(f"--meters={name}") for name in names}
    results = in_turn(rounds, variants | {"none": under()})
    for name in names:
        beside = f"with no meter {results['none']['ns']:.0f} ns"
        show(f"A range with the meter {name}", results[name]["ns"] / 1e3, "us", beside=beside)


def long_run(spanwise: Spanwise, rounds: int) -> None:
    trace = spanwise.scratch / "long.spanwise"
    recorded = spanwise.record(
        [spanwise.binary.with_name("bench-ranges"), "many-names", str(4 * RANGES)], trace
    )
    show(
        f"From exit to the summary, after {recorded['events'] / 1e6:.0f} million ranges",
        recorded["exit_s"],
        "s",
        at_most=1,
    )

    def report(*window: str) -> dict[str, float]:
        start = time.perf_counter()
        process = subprocess.Popen(
            [spanwise.binary, "report", trace, *window], stdout=subprocess.DEVNULL
        )
        usage: resource.struct_rusage = os.wait4(process.pid, 0)[2]
        return {
            "cpu_s": usage.ru_utime + usage.ru_stime,
            "wall_s": time.perf_counter() - start,
            "mb": usage.ru_maxrss * 1024 / 1e6,
        }

    # A window, even one that holds everything, cannot use a saved summary.
    results = in_turn(rounds, {"whole": lambda: report("--to", "100h"), "saved": report})
    beside = f"{results['saved']['wall_s']:.2f} s in all with its checkpoints"
    show(
        "Report, with no checkpoint",
        recorded["events"] / results["whole"]["cpu_s"] / 1e6,
        "million events a second a core",
        at_least=20,
        beside=beside,
    )
    show("Memory of that report", results["whole"]["mb"], "MB", at_most=256)


def start_up(spanwise: Spanwise, rounds: int) -> None:
    program: list[str | Path] = [spanwise.binary.with_name("bench-ranges"), "spawn", "500"]
    results = in_turn(
        rounds, {"plain": lambda: run(program), "Spanwise": lambda: spanwise.record(program)}
    )
    plain, recorded = results["plain"]["ns"] / 1e6, results["Spanwise"]["ns"] / 1e6
    show(
        "Time added to a process that emits nothing",
        recorded - plain,
        "ms",
        at_most=2,
        beside=f"plain {plain:.2f} ms",
    )


def sampling(spanwise: Spanwise, rounds: int) -> None:
    perf = shutil.which("perf") or sys.exit("perf is missing: install linux-perf")
    program = spanwise.binary.with_name("bench-samples")
    files: list[Path] = []

    def theirs(*options: str) -> Command:
        files.append(spanwise.new_folder() / "perf.data")
        timer = ["-e", "task-clock", "-c", "1000000", "--no-buildid-cache"]
        return [perf, "record", *timer, *options, "-o", files[-1], "--", program]

    variants: dict[str, Callable[[], Command]] = {
        "plain": lambda: [program],
        "Spanwise": lambda: spanwise.recording("--sample-rate=1000", program),
        "timer": theirs,
        "perf": lambda: theirs("--call-graph", "dwarf"),
    }
    seconds = step_seconds(variants, copies=rounds, turns=TURNS, steps=ROUNDS_IN_A_TURN)
    slower = {name: 100 * (each / seconds["plain"] - 1) for name, each in seconds.items()}
    trace = spanwise.traces[-1]
    report = json.loads(subprocess.check_output([spanwise.binary, "report", "--json", trace]))
    if report["warnings"]:
        sys.exit(f"That was no measurement of perf_event: {report['warnings']}")
    show(
        "Sampling at 1 kHz, 8 KB of live stack",
        slower["Spanwise"],
        "% slower",
        at_most=2,
        beside=f"perf with DWARF stacks {slower['perf']:.1f}%, with none {slower['timer']:.1f}%",
    )
    samples = subprocess.check_output([perf, "script", "-i", files[-1], "-F", "tid"]).split()
    show(
        "On disk, with stacks and symbols",
        sum(file.stat().st_size for file in trace.iterdir()) / report["sample_count"],
        "bytes a sample",
        at_most=40,
        beside=f"perf {files[-1].stat().st_size / len(samples):.0f} bytes",
    )
