"""Arguments, backtraces, memory, graphs, NCCL, metrics and other profilers, on a real GPU."""

import sys

import pytest
from toolkit import PROGRAMS, counts, last_json, total

MB = 1 << 20
SPIN = "spin(unsigned long long)"


def counters(report):
    return {row["name"]: row for row in report["counters"]}


def test_memory_in_use_waits_and_metrics(record, programs):
    report = record(programs["memory"])
    levels = counters(report)
    print(levels)
    assert levels["device memory in use"]["max"] == pytest.approx(112 * MB, abs=MB)
    assert levels["device memory in use"]["last"] < MB
    assert levels["pinned memory in use"]["max"] == 3 * MB
    assert levels["managed memory in use"]["max"] == 5 * MB
    waited = next(row for row in report["waits"] if row["name"] == "wait for event")
    assert waited["total_ns"] > 4e8
    assert levels["memory used"]["max"] > 112 * MB
    assert 10 < levels["power"]["mean"] < 1500
    assert 10 < levels["temperature"]["mean"] < 110
    assert 100 < levels["core clock"]["max"] < 5000
    assert 0 < levels["busy"]["max"] <= 100


def test_arguments_and_backtraces(record, programs, cupti):
    options = ["--args", "--backtrace", "cudaMalloc", *(["--cupti", cupti] if cupti else [])]
    report = record(programs["memory"], options=options)
    printed = last_json(report["stdout"])

    def has(call, **arguments):
        (found,) = report["slices"](call)
        assert {key: found.get(key) for key in arguments} == arguments

    has("cudaMalloc", bytes=64 * MB, address=printed["weights"])
    has(
        "cudaMemcpyAsync",
        destination=printed["weights"],
        bytes=2 * MB,
        kind=1,
        stream=printed["stream"],
    )
    has(
        "cudaLaunchKernel",
        grid="2, 3, 4",
        block="5, 6, 7",
        shared_bytes=64,
        stream=printed["stream"],
    )
    has("cuMemAlloc", bytes=32 * MB)
    has("cuMemsetD32Async", value=7, count=1000, stream=printed["stream"])
    has(SPIN, arrows=1)
    (backtrace,) = report["backtraces"]
    ours = [frame for frame in backtrace["frames"] if (frame["file"] or "").endswith("memory.cu")]
    assert [frame["function"] for frame in ours] == ["allocate_weights()", "main"]


@pytest.mark.parametrize("how", [[], ["paused"]], ids=["recorded", "paused"])
def test_graph_work_is_linked_to_its_replay_s25(record, programs, how):
    report = record(programs["layers"], 100, *how)
    assert counts(report["kernels"]) == {SPIN: 200, "empty()": 101}
    assert counts(report["copies"]) == {"device to host": 100}
    work = report["slices"](SPIN) + report["slices"]("device to host")
    replays = {call["correlation"] for call in report["slices"]("cudaGraphLaunch")}
    assert {found["correlation"] for found in work} == replays
    assert all(found["arrows"] == 1 for found in work)


def test_nodes_keep_the_range_of_their_capture_s26(record, programs, cupti):
    report = record(programs["layers"], 40, options=["--cupti", cupti] if cupti else [])
    nodes = sorted(report["graph_nodes"], key=lambda row: row["node"])
    assert [(row["name"], row["captured_in"], row["count"]) for row in nodes] == [
        (SPIN, "attention", 40),
        ("empty()", "attention", 40),
        (SPIN, "mlp", 40),
        ("device to host", "mlp", 40),
    ]
    assert [nodes[0]["min_ns"], nodes[2]["min_ns"]] == pytest.approx([1e5, 3e5], rel=0.05)


def test_kernels_named_after_ranges(record, programs):
    report = record(programs["layers"], 4, options=["--kernel-rename"])
    assert counts(report["kernels"]) == {"attention": 8, "mlp": 4, "direct": 1}


def test_whole_graphs(record, programs):
    report = record(programs["layers"], 40, options=["--graphs", "whole"])
    kernels = counts(report["kernels"])
    assert kernels.pop("empty()") == 1
    assert [(name.split()[0], count) for name, count in kernels.items()] == [("graph", 40)]
    assert report["kernels"][0]["min_ns"] > 4e5


def test_thirty_million_graph_kernels_s27(record, programs):
    """It compares the GPU's free memory, so nothing else may use the GPU meanwhile."""
    report = record(programs["big_graph"], 30_000, options=["--domains", "-all,kernels"])
    growth = last_json(report["stdout"])
    print(growth)
    assert (total(report["kernels"]), report["lost_events"]) == (30_000_000, 0)
    assert growth["device"] < 16 * MB
    assert growth["host"] < 64 * MB


def test_nccl_operations_have_their_sizes(record):
    report = record(sys.executable, PROGRAMS / "collectives.py")
    assert report["stdout"].split()[-1] == "1000"
    assert {
        row["name"]: (row["count"], row["sent_bytes"], row["received_bytes"])
        for row in report["collectives"]
    } == {
        "ncclAllReduce": (3, 12_000, 12_000),
        "ncclAllGather": (1, 600, 600),
        "ncclBcast": (1, 4000, 0),
    }
    assert counters(report)["collectives sent"]["last"] == 16_600


def test_torch_profiler_and_spanwise_both_get_their_data_s29(record):
    report = record(sys.executable, PROGRAMS / "own_profiler.py")
    ours = next(row for row in report["kernels"] if "sin_kernel" in row["name"])
    assert report["complete"]
    assert ours["count"] == 200
    assert counts(report["calls"])["cudaLaunchKernel"] == total(report["kernels"])
    for window, kernels in zip(last_json(report["stdout"])["windows"], [60, 20], strict=True):
        assert (window["kernels"], window["operators"]) == (kernels, kernels)
        assert ours["min_ns"] * 0.99 < window["kernel_ns"] / kernels < ours["max_ns"] * 1.01
        assert window["least_delay_ns"] > -5000


def test_torch_profiler_that_starts_before_cuda_s29(record):
    report = record(sys.executable, PROGRAMS / "measured_training.py", 5, "torch.profiler")
    theirs = last_json(report["stdout"])
    assert report["complete"]
    assert total(report["kernels"]) == sum(theirs["kernels"].values()) > 1000
    assert total(report["kernels"], "total_ns") == pytest.approx(theirs["kernel_ns"], rel=0.01)
