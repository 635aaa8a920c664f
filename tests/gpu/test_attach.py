"""Attaches to a PyTorch server that was started with no preparation."""

import json
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from serving import Server
from toolkit import counts, total


@pytest.fixture
def server(request: pytest.FixtureRequest, kept: Path) -> Iterator[Server]:
    server = Server(request.config.getoption("--spanwise").resolve(), kept / request.node.name)
    yield server
    try:
        assert server.ask("infer 3")
        server.process.communicate(timeout=60)
        assert server.process.returncode == 0
    finally:
        server.process.kill()


def kernels_named(report: Any, part: str) -> int:
    return total([row for row in report["kernels"] if part in row["name"]])


def test_kernels_of_a_graph_that_was_captured_before_are_named_s32(server: Server) -> None:
    for requests, options in [(200, []), (300, ["--all-calls"]), (100, [])]:
        assert server.ask("infer 10")
        is_right, report = server.capture(f"infer {requests}", *options)
        assert is_right
        assert kernels_named(report, "erfinv") == requests
        assert kernels_named(report, "cos_kernel") == requests
        assert counts(report["calls"])["cudaGraphLaunch"] == requests
        assert ("cudaGetDevice" in counts(report["calls"])) == bool(options)
        assert counts(report["ranges"]) == {"request": requests}
        assert [gpu["name"].split()[0] for gpu in report["gpus"]] == ["NVIDIA"]
        assert any("infer" in row["name"] for row in report["samples"])
        assert report["complete"]
        assert report["warnings"] == []


def test_a_server_under_load_survives_attaches_and_a_killed_recorder(server: Server) -> None:
    done, answers = threading.Event(), []

    def load() -> None:
        while not done.is_set():
            answers.append(server.ask("infer 100"))

    client = threading.Thread(target=load, daemon=True)
    client.start()
    reports = [server.report(server.attach("--duration=300ms")) for _ in range(8)]
    killed = server.attach()
    killed.kill()
    killed.communicate()
    reports.append(server.report(server.attach("--duration=300ms")))
    done.set()
    client.join()
    assert all(answers)
    for report in reports:
        replays = counts(report["calls"])["cudaGraphLaunch"]
        assert kernels_named(report, "erfinv") == pytest.approx(replays, rel=0.05)
        assert not [line for line in report["warnings"] if "before their launch" not in line]


def test_torch_profiler_works_during_an_attach_and_after_it(server: Server) -> None:
    theirs, report = server.capture("profile")
    assert (theirs, kernels_named(report, "cos_kernel")) == (5, 5)
    assert server.ask("profile") == 5
    assert kernels_named(server.capture("infer 7")[1], "cos_kernel") == 7


def test_threads_in_copies_survive_attaches(
    request: pytest.FixtureRequest, programs: Any, tmp_path: Path
) -> None:
    spanwise = request.config.getoption("--spanwise").resolve()
    command = [programs["busy_copies"], "1000", "runtime", "driver", "graph"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as busy:
        try:
            busy.stdout.readline()
            for trace in (tmp_path / f"{number}.spanwise" for number in range(5)):
                attach = [spanwise, "attach", str(busy.pid), "--duration=300ms", "-o", trace]
                subprocess.run(attach, check=True)
                report = json.loads(subprocess.check_output([spanwise, "report", "--json", trace]))
                assert counts(report["copies"])["fill"] > 100
            assert busy.poll() is None
        finally:
            busy.kill()
