"""Fixtures for the checks on a real NVIDIA GPU. docs/testing.md says how to run them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from slices import slices
from toolkit import PROGRAMS, ROOT, compile_cuda


def pytest_addoption(parser):
    parser.addoption(
        "--spanwise",
        type=Path,
        default=ROOT / "target/release/spanwise",
        help="the binary to check",
    )
    parser.addoption(
        "--keep", type=Path, help="a folder for the traces, and for new CUPTI captures"
    )
    parser.addoption(
        "--other-cupti", type=Path, action="append", default=[], help="another release's libcupti"
    )


def pytest_generate_tests(metafunc):
    if "cupti" in metafunc.fixturenames:
        libraries = [None, *metafunc.config.getoption("--other-cupti")]
        metafunc.parametrize(
            "cupti", libraries, ids=[f"cupti{index}" for index in range(len(libraries))]
        )


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")

    class Programs(dict):
        def __missing__(self, name):
            return self.setdefault(name, compile_cuda(PROGRAMS / f"{name}.cu", folder))

    return Programs()


@pytest.fixture
def kept(request, tmp_path):
    folder = request.config.getoption("--keep") or tmp_path
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture
def record(request, kept):
    """Records a command. Returns its JSON report, with "stdout", "slices" and "again"."""
    spanwise = request.config.getoption("--spanwise").resolve()
    trace = kept / f"{request.node.name}.spanwise"

    def report(*options):
        return json.loads(subprocess.check_output([spanwise, "report", "--json", *options, trace]))

    def named(name):
        # With a window, times count from the start of the recording.
        exported = subprocess.check_output([spanwise, "export", "--from=1ns", "-o", "-", trace])
        return [found for found in slices(exported) if found["name"] == name]

    def run(*command, options=(), status=0, launcher=()):
        shutil.rmtree(trace, ignore_errors=True)
        arguments = [*launcher, spanwise, "record", "-o", trace, *options, "--", *map(str, command)]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=400, check=False)
        print(done.stderr)
        assert done.returncode == status
        return report() | {"stdout": done.stdout, "slices": named, "again": report}

    return run
