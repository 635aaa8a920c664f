"""Capture windows and the flight recorder, with real CUPTI."""

import json
import subprocess
import sys
import time

import pytest
from toolkit import PROGRAMS, counts, last_json, total

SPIN = "spin(unsigned long long)"


class Running:
    def __init__(self, spanwise, trace, arguments):
        self.spanwise, self.trace = spanwise, trace
        command = [spanwise, "record", "-o", trace, *arguments]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def order(self, *lines):
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline().split()[0] in ("ok", "turn")

    def ctl(self, order):
        subprocess.run([self.spanwise, "ctl", self.trace, order], check=True)

    def finish(self):
        self.process.communicate(timeout=100)
        assert self.process.returncode == 0
        return json.loads(subprocess.check_output([self.spanwise, "report", "--json", self.trace]))


@pytest.fixture
def start(request, tmp_path):
    spanwise = request.config.getoption("--spanwise").resolve()
    return lambda *arguments: Running(spanwise, tmp_path / "trace.spanwise", arguments)


def chosen(cupti):
    return ["--cupti", cupti] if cupti else []


def test_a_chosen_range_gives_exactly_its_kernels_s15(record, programs, cupti):
    orders = ["launch 1000", "push measured", "launch 10", "pop", "launch 100"]
    report = record(programs["windows"], *orders, options=["--range=measured", *chosen(cupti)])
    assert counts(report["kernels"]) == {"empty()": 10}
    assert counts(report["calls"]) == {"cudaLaunchKernel": 10}
    assert report["warnings"] == []


@pytest.mark.parametrize("detach", [[], ["--detach-cupti"]], ids=["attached", "detached"])
def test_the_profiler_api_opens_windows(record, programs, cupti, detach):
    # Long enough a pause for CUPTI to be detached.
    once = ["launch 50", "sleep 1500", "launch 50", "start", "spin 50", "launch 3", "stop"]
    report = record(
        programs["windows"], *once, *once, options=["--paused", *detach, *chosen(cupti)]
    )
    assert report["gpus"][0]["name"].startswith("NVIDIA")
    assert counts(report["kernels"]) == {"empty()": 6, SPIN: 2}
    assert report["warnings"] == []
    calls = [call["correlation"] for call in report["slices"]("cudaLaunchKernel")]
    assert len(set(calls)) == 8
    assert {kernel["correlation"] for kernel in report["slices"]("empty()")} < set(calls)


def test_the_profiler_api_pauses_a_default_recording(record, programs):
    orders = ["launch 1", "stop", "sleep 1500", "launch 50", "start", "launch 2"]
    assert counts(record(programs["windows"], *orders)["kernels"]) == {"empty()": 3}


@pytest.mark.parametrize("delay", ["0", "3s"])
def test_busy_threads_survive_a_hundred_windows(record, programs, cupti, delay):
    options = ["--delay", delay, "--period=50ms:50ms", *chosen(cupti)]
    report = record(programs["busy_threads"], 12, options=options)
    assert len(report["windows"]) > 80
    assert counts(report["kernels"])["add(int*)"] > 1000


@pytest.mark.parametrize("kind", ["runtime", "driver", "graph"])
def test_threads_in_copies_survive_hundreds_of_windows(record, programs, cupti, kind):
    options = ["--period=7ms:7ms", *chosen(cupti)]
    report = record(programs["busy_copies"], 6, kind, kind, options=options)
    assert len(report["windows"]) > 300
    assert counts(report["copies"])["fill"] > 1000
    # The first launch makes the context, which can take seconds beside the other checks.
    harmless = ["before their launch", "had to wait for a launch"]
    assert all(any(words in warning for words in harmless) for warning in report["warnings"])


def test_the_programs_own_profiler_works_in_a_long_pause(record):
    report = record(sys.executable, PROGRAMS / "own_profiler.py", options=["--delay=1h"])
    assert [window["kernels"] for window in last_json(report["stdout"])["windows"]] == [60, 20]


def test_windows_by_hand_keep_work_that_ends_after_the_stop_s31(start, programs, cupti):
    running = start("--paused", *chosen(cupti), programs["windows"])
    for _ in range(3):
        running.order("launch 500", "wait")
        running.ctl("start")
        running.order("spin 700", "launch 10", "wait-aside")
        time.sleep(0.1)
        running.ctl("stop")
        running.order("join")
    report = running.finish()
    assert counts(report["kernels"]) == {"empty()": 30, SPIN: 3}
    assert counts(report["calls"]) == {"cudaLaunchKernel": 33, "cudaDeviceSynchronize": 3}
    assert report["warnings"] == []


def test_a_training_loop_is_captured_in_periods(record):
    options = ["--period", "5ms:5ms"]
    report = record(sys.executable, PROGRAMS / "measured_training.py", 500, options=options)
    assert len(report["windows"]) > 1000
    assert total(report["kernels"]) > 5000
    assert not [warning for warning in report["warnings"] if "before their launch" not in warning]


def test_the_flight_recorder_dumps_recent_kernels(start, programs):
    running = start("--keep-last", "1s", programs["windows"])
    running.order("launch 1000", "wait")
    time.sleep(2.5)
    running.order("launch 7", "wait")
    running.ctl("dump")
    assert counts(running.finish()["kernels"]) == {"empty()": 7}
