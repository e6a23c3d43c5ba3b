"""A small run of the accuracy benchmark, on model-labelled answers that agree on the real data."""

import re
import subprocess
import sys

from conftest import REPOSITORY, build_environment


def test_no_right_answer_is_refused_and_most_wrong_ones_are():
    command = [sys.executable, REPOSITORY / "tools/benchmark/accuracy.py", "kennel"]
    table = subprocess.check_output(command, env=build_environment(), encoding="utf-8")
    right_refused, right_fragile, wrong_refused, wrong_detected, _ = (
        int(count) / int(total) for count, total in re.findall(r"(\d+) of (\d+)", table)
    )
    assert right_refused == 0 and right_fragile <= 0.1
    assert wrong_refused >= 0.6 and wrong_detected >= 0.9
