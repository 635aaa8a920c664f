"""Faults planted in a PyTorch loop. Other work on the GPU would add causes, so run these alone."""

import sys

import pytest
from toolkit import PROGRAMS

PLANTED = PROGRAMS / "planted.py"


@pytest.mark.parametrize(("fault", "kind"), [("loader", "host"), ("item", "synchronisation")])
def test_the_first_cause_is_the_planted_one_with_its_line(record, fault, kind):
    lines = PLANTED.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith(f"# {fault}"))
    report = record(sys.executable, PLANTED, fault)
    (gpu,) = report["idle"]
    assert sum(cause["idle_ns"] for cause in gpu["causes"]) == report["gpus"][0]["idle_ns"]
    first = gpu["causes"][0]
    assert (first["kind"], first["site"]["file"], first["site"]["line"]) == (
        kind,
        str(PLANTED),
        line,
    )
    assert report["steps"]["count"] == 150


def test_a_sound_loop_has_no_findings(record):
    assert record(sys.executable, PLANTED, "none")["findings"] == []
