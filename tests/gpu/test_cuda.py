"""Checks on a real NVIDIA GPU. The scenario numbers are those of docs/testing.md."""

import gzip
import os
import subprocess
import sys

import pytest
from toolkit import PROGRAMS, compile_bare_cupti, counts, last_json, total

TRAINING = PROGRAMS / "measured_training.py"


def test_one_of_everything(record, programs, cupti):
    report = record(programs["mixed"], options=["--cupti", cupti] if cupti else [])
    assert report["complete"]
    assert not [warning for warning in report["warnings"] if "CUPTI" in warning]
    assert {(row["node"], row["count"]) for row in report["graph_nodes"]} == {
        (node, 5) for node in range(4)
    }
    assert counts(report["allocations"])["allocate device memory"] >= 2
    assert counts(report["waits"])["stream waits for event"] == 3
    assert [found["arrows"] for found in report["slices"]("consume()")] == [2, 2, 2]
    kernels = counts(report["kernels"])
    # The driver may make a kernel of a graph's copy.
    copied_by_kernel = sum(kernels.pop(name) for name in list(kernels) if name.startswith("memcpy"))
    assert kernels == {
        "void scale<float>(float*, float)": 1,
        "produce()": 3,
        "consume()": 3,
        "in_graph()": 15,
    }
    sizes = {row["name"]: row["bytes"] for row in report["copies"]}
    assert sizes.pop("device to device", 0) == (5 - copied_by_kernel) << 18
    assert sizes == {"host to device": 1 << 20, "fill": 1 << 19, "device to host": 1 << 17}
    assert counts(report["calls"])["cudaGraphLaunch"] == 5
    assert [gpu["name"].split()[0] for gpu in report["gpus"]] == ["NVIDIA"]
    produce = next(row for row in report["kernels"] if row["name"] == "produce()")
    assert produce["min_ns"] == pytest.approx(2e6, rel=0.01)


def test_training_has_every_kernel_and_uses_its_own_cupti_s30(record):
    peer = last_json(
        subprocess.check_output([sys.executable, TRAINING, "30", "torch.profiler"], text=True)
    )
    report = record(sys.executable, TRAINING, 30)
    print(f"{total(report['kernels'])} kernels; torch.profiler saw {sum(peer['kernels'].values())}")
    assert report["complete"]
    assert sorted(counts(report["kernels"]).values()) == sorted(peer["kernels"].values())
    assert total(report["kernels"], "total_ns") == pytest.approx(peer["kernel_ns"], rel=0.1)
    assert not [name for name in counts(report["kernels"]) if name.startswith("_Z")]
    assert counts(report["ranges"])["step"] == 30
    assert last_json(report["stdout"])["cupti"] == peer["cupti"]


def test_a_quick_exit_loses_nothing_s7(record, programs):
    assert [total(record(programs["launches"], 400)["kernels"]) for _ in range(20)] == [400] * 20


def test_forked_and_spawned_workers_s10(record):
    report = record("sh", "-c", f"exec {sys.executable} {PROGRAMS / 'workers.py'}")
    assert total(report["kernels"]) == 200
    assert len(report["gpus"]) == 1


def test_a_kill_loses_a_second_at_most(record, programs):
    assert 200 <= total(record(programs["killed"], status=-9)["kernels"]) <= 308


def test_overlap_on_one_stream_counts_once_s28(record, programs):
    report = record(programs["overlap"])
    assert total(report["kernels"], "total_ns") == pytest.approx(17e6, rel=0.02)
    assert report["gpus"][0]["busy_ns"] == pytest.approx(15e6, rel=0.02)


def test_flushing_does_not_spoil_a_graph_capture(record, programs):
    assert counts(record(programs["slow_capture"])["kernels"]) == {
        "spin(unsigned long long)": 1,
        "empty()": 10,
    }


def test_pause_and_resume(record, programs):
    report = record(programs["paused"])
    assert counts(report["kernels"]) == {"empty()": 30}
    assert counts(report["calls"])["cudaLaunchKernel"] == 30


def test_all_calls_adds_the_queries(record, programs):
    assert (
        counts(record(programs["mixed"], options=["--all-calls"])["calls"])["cudaStreamCreate"] == 2
    )


def test_a_long_idle_run_s24(record, programs):
    report = record(programs["launches"], 100_000, 1200)
    assert report["complete"]
    assert total(report["kernels"]) == counts(report["calls"])["cudaLaunchKernel"] == 100_000


def test_capture_for_replay(programs, kept, tmp_path):
    """Makes the files that are kept in tests/cupti/captures."""
    raw = tmp_path / "capture"
    tool = {"CUDA_INJECTION64_PATH": str(compile_bare_cupti(tmp_path)), "CUPTI_CAPTURE": str(raw)}
    for name, command in {
        "mixed": [programs["mixed"]],
        "training": [sys.executable, TRAINING, "2"],
    }.items():
        done = subprocess.run(
            command, env=os.environ | tool, capture_output=True, text=True, check=True
        )
        print(name, done.stderr)
        assert "bare CUPTI saw 0 " not in done.stderr
        (kept / f"{name}.cupti.gz").write_bytes(gzip.compress(raw.read_bytes(), mtime=0))
