"""Runs variants in turn, and prints figures beside their budgets."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/gpu"))
from toolkit import last_json  # noqa: E402

Figures = dict[str, float]
Command = Sequence[str | Path]


def run(command: Command) -> Figures:
    """The numbers in the command's last line of JSON, and the time at which it ended."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    ended = time.time()
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stderr}")
    numbers = {
        key: value
        for key, value in last_json(done.stdout).items()
        if isinstance(value, int | float)
    }
    return numbers | {"ended": ended}


@dataclass
class Spanwise:
    binary: Path
    scratch: Path
    traces: list[Path] = field(default_factory=list)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def recording(self, *arguments: str | Path) -> Command:
        """A command for the caller to run, whose trace is added to `traces`."""
        self.traces.append(self.new_folder())
        return [self.binary, "record", "-o", self.traces[-1], *arguments]

    def check_recordings(self) -> None:
        for trace in self.traces:
            self.events_in(trace)

    def events_in(self, trace: Path) -> int:
        """A run that lost events is no measurement."""
        report = json.loads(subprocess.check_output([self.binary, "report", "--json", trace]))
        if not report["complete"] or report["events"] == 0:
            sys.exit(f"{trace} was not recorded whole: {report['warnings']}")
        return int(report["events"])

    def record(self, command: Command, trace: Path | None = None, options: Command = ()) -> Figures:
        """Adds what the recording cost afterwards."""
        trace = trace or self.new_folder()
        exited = self.scratch / "exited"
        figures = run(
            [
                self.binary,
                "record",
                "-o",
                trace,
                *options,
                "--",
                "sh",
                "-c",
                f'"$@" && date +%s.%N >{exited}',
                "sh",
                *command,
            ]
        )
        events = self.events_in(trace)
        return figures | {
            "exit_s": figures["ended"] - float(exited.read_text()),
            "events": events,
            "bytes_per_event": sum(file.stat().st_size for file in trace.iterdir()) / events,
        }


def in_turn(rounds: int, variants: Mapping[str, Callable[[], Figures]]) -> dict[str, Figures]:
    """The medians of each variant. They take turns, since the machine's speed drifts."""
    runs: dict[str, list[Figures]] = {name: [] for name in variants}
    for _ in range(rounds):
        for name, variant in variants.items():
            runs[name].append(variant())
    medians = {
        name: {key: statistics.median(run[key] for run in each) for key in each[0]}
        for name, each in runs.items()
    }
    for name, each in runs.items():
        first = next(iter(each[0]))
        print(
            f"  {name}, {first}: {' '.join(f'{run[first]:.4g}' for run in each)}",
            file=sys.stderr,
            flush=True,
        )
    return medians


def show(
    what: str,
    measured: float,
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    beside: str = "",
) -> None:
    met = (at_most is None or measured <= at_most) and (at_least is None or measured >= at_least)
    budget = (
        f"at most {at_most:g}"
        if at_most is not None
        else f"at least {at_least:g}"
        if at_least is not None
        else "none"
    )
    print(
        f"| {what} | {measured:.3g} {unit} | {budget}{'' if met else ', MISSED'} | {beside} |",
        flush=True,
    )
