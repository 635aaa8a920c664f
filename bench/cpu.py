"""The budgets that need no GPU."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

from results import Figures, Spanwise, in_turn, run, show

RANGES = 50_000_000
SAMPLED_ROUNDS = 100_000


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
    program: list[str | Path] = [spanwise.binary.with_name("bench-samples"), str(SAMPLED_ROUNDS)]

    def ours() -> Figures:
        trace = spanwise.new_folder()
        figures = run([spanwise.binary, "record", "--sample-rate=1000", "-o", trace, *program])
        report = json.loads(subprocess.check_output([spanwise.binary, "report", "--json", trace]))
        if report["warnings"]:
            sys.exit(f"That was no measurement of perf_event: {report['warnings']}")
        size = sum(file.stat().st_size for file in trace.iterdir())
        return figures | {"bytes": size / report["sample_count"]}

    def theirs() -> Figures:
        data = spanwise.scratch / "perf.data"
        options = ["-e", "task-clock", "-F", "1000", "--call-graph", "dwarf", "--no-buildid-cache"]
        figures = run([perf, "record", *options, "-o", data, "--", *program])
        samples = subprocess.check_output([perf, "script", "-i", data, "-F", "tid"]).split()
        return figures | {"bytes": data.stat().st_size / len(samples)}

    results = in_turn(rounds, {"plain": lambda: run(program), "Spanwise": ours, "perf": theirs})
    slower = {name: 100 * (it["s"] / results["plain"]["s"] - 1) for name, it in results.items()}
    show(
        "Sampling at 1 kHz, 8 KB of live stack",
        slower["Spanwise"],
        "% slower",
        at_most=2,
        beside=f"perf with DWARF stacks {slower['perf']:.1f}%",
    )
    show(
        "On disk, with stacks and symbols",
        results["Spanwise"]["bytes"],
        "bytes a sample",
        at_most=40,
        beside=f"perf {results['perf']['bytes']:.0f} bytes",
    )
