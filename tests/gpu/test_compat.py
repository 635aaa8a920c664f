"""AMD's command lines and files, on an NVIDIA GPU."""

import csv
import json
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest
from toolkit import ROOT, counts

KERNELS = {"produce()": 3, "consume()": 3, "in_graph()": 15}


@pytest.fixture
def run(request, tmp_path):
    """Runs a command in the test's folder, with the links on its PATH. Returns its output."""
    spanwise = request.config.getoption("--spanwise").resolve()
    subprocess.run([spanwise, "compat", "install", tmp_path / "bin"], check=True)
    settings = {
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "SPANWISE": str(spanwise),
        "ROCPROFSYS_TIME_OUTPUT": "off",
        "ROCPROFSYS_USE_PID": "off",
    }
    return lambda command: subprocess.check_output(
        command, shell=True, cwd=tmp_path, env=os.environ | settings, text=True, timeout=200
    )


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def kernels_in_database(path):
    with closing(sqlite3.connect(path)) as database:
        return dict(database.execute("SELECT name, count(*) FROM kernels GROUP BY name"))


def test_rocprofv3_writes_kernels_calls_and_copies(run, programs, tmp_path):
    run(f"rocprofv3 --runtime-trace --stats -f csv json rocpd -d out -o x -- {programs['mixed']}")
    out = tmp_path / "out"
    kernels, calls = rows(out / "x_kernel_trace.csv"), rows(out / "x_cuda_api_trace.csv")
    for found in [
        Counter(row["Kernel_Name"] for row in kernels),
        {row["Name"]: int(row["Calls"]) for row in rows(out / "x_kernel_stats.csv")},
        kernels_in_database(out / "x_results.db"),
        counts(json.loads(run("$SPANWISE report --json out/x_results.json"))["kernels"]),
    ]:
        assert found.items() >= KERNELS.items()
    functions = {row["Correlation_Id"]: row["Function"] for row in calls}
    launches = Counter(functions[row["Correlation_Id"]] for row in kernels)
    assert launches.keys() == {"cudaLaunchKernel", "cudaGraphLaunch"}
    assert launches["cudaLaunchKernel"] == 7
    scale = next(row for row in kernels if "scale" in row["Kernel_Name"])
    # AMD counts a grid in threads, and not in blocks.
    assert [int(scale[f"Grid_Size_{axis}"]) for axis in "XYZ"] == [128, 6, 2]
    assert [int(scale[f"Workgroup_Size_{axis}"]) for axis in "XYZ"] == [32, 2, 1]
    directions = {row["Direction"] for row in rows(out / "x_memory_copy_trace.csv")}
    assert directions >= {"MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST"}


def test_rocprofv3_leaves_out_the_calls_unless_asked(run, programs, tmp_path):
    run(f"rocprofv3 --kernel-trace -f csv -d out -o x -- {programs['launches']} 400")
    written = {path.name for path in (tmp_path / "out").glob("*.csv")}
    assert written == {"x_agent_info.csv", "x_kernel_trace.csv"}
    assert len(rows(tmp_path / "out/x_kernel_trace.csv")) == 400


def test_rocprofv3_takes_nvtx_for_markers(run, tmp_path):
    training = f"{sys.executable} {ROOT / 'examples/train.py'} --steps 5"
    run(f"rocprofv3 --marker-trace -f csv -d out -o x -- {training}")
    ranges = Counter(row["Function"] for row in rows(tmp_path / "out/x_marker_api_trace.csv"))
    assert ranges.items() >= {"step": 5, "forward": 5, "backward": 5, "optimizer": 5}.items()


def test_rocprof_sys_writes_a_profile_and_a_database(run, programs, tmp_path):
    run(f"ROCPROFSYS_USE_ROCPD=ON rocprof-sys-run --profile --trace -o out -- {programs['mixed']}")
    out = tmp_path / "out"
    assert kernels_in_database(out / "rocpd.db").items() >= KERNELS.items()
    assert "cudaGraphLaunch" in (out / "wall_clock.txt").read_text()
