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
    """Records a command. Returns its JSON report, with "stdout" and a way to get "slices"."""
    spanwise = request.config.getoption("--spanwise").resolve()
    trace = kept / f"{request.node.name}.spanwise"

    def run(*command, options=(), status=0):
        shutil.rmtree(trace, ignore_errors=True)
        arguments = [spanwise, "record", "-o", trace, *options, "--", *map(str, command)]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=400, check=False)
        print(done.stderr)
        assert done.returncode == status
        return json.loads(subprocess.check_output([spanwise, "report", "--json", trace])) | {
            "stdout": done.stdout,
            "slices": lambda name: [
                found
                for found in slices(subprocess.check_output([spanwise, "export", "-o", "-", trace]))
                if found["name"] == name
            ],
        }

    return run
