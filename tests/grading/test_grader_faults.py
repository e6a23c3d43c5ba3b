"""An internal grader failure is reported as not graded, never as an answer's grade."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from conftest import COMMAND, format_exercise, grade_cases

from fileslab.execution.deadline import read_worker_status

JOIN_SETUP = """\
    CREATE TABLE a AS FROM (VALUES (1, 'x'), (2, 'y'), (3, 'z')) t(id, name);
    CREATE TABLE b AS FROM (VALUES (1, 'p'), (2, 'q'), (3, 'r')) t(id, name);
"""
# Workers import this as sitecustomize, which injects a fault into the counterexample search.
FAULT_INJECTION_TEMPLATE = """\
import os, random, time

def fail(*arguments):
    {}

random.Random.shuffle = fail
"""


def test_solution_with_duplicate_column_names_is_graded(course):
    join = "FROM a JOIN b USING (id)"
    solution = f"--| task: Return each `name`.\nSELECT a.name, b.name {join}"
    answers = {
        "both renamed": "a.name AS x, b.name AS y",
        "first renamed": "a.name AS x, b.name",
        "second renamed": "a.name, b.name AS y",
    }
    cases = {name: (solution, f"SELECT {columns} {join}") for name, columns in answers.items()}
    results = grade_cases(course, JOIN_SETUP, cases)
    assert [result["reason"] for result in results.values()] == ["columns", "solved", "solved"]
    assert "Column 2 is called `y`" in results["both renamed"]["message"]


@pytest.mark.parametrize("values", ["1e60, 2.5, 0.5", "-1e99, 1e-30, 1e27", "1.7e308, 2.5, 0.5"])
def test_extreme_numbers_are_graded(course, values):
    setup = f"CREATE TABLE t AS SELECT unnest([{values}]::DOUBLE[]) AS x;\n"
    solution = "SELECT x FROM t WHERE x > 1"
    cases = {"right": (solution, "FROM t WHERE 1 < x"), "wrong": (solution, "FROM t")}
    results = grade_cases(course, setup, cases)
    assert [result["status"] for result in results.values()] == ["solved", "wrong"]


@pytest.mark.parametrize("fault", ["raise KeyError", "os._exit(9)", "time.sleep(600)"])
def test_grader_crash_or_timeout_is_reported_as_not_graded(course, tmp_path, fault):
    (tmp_path / "sitecustomize.py").write_text(FAULT_INJECTION_TEMPLATE.format(fault))
    course.write("sql/01.sql", JOIN_SETUP + format_exercise("1.1", "SELECT name FROM a"))
    course.write("class/ash/1.1.sql", "SELECT a.name FROM a")
    options = ["--submissions", "class", "--csv", "marks.csv", "--json", "--timeout", "2"]
    report = course(
        "grade", *options, code=1, PYTHONPATH=str(tmp_path), FILESLAB_CACHE=str(tmp_path)
    )
    assert [result["reason"] for result in json.loads(report.out)["results"]] == ["not_graded"]
    assert "ash,0,not_graded" in course.read("marks.csv")


def test_solution_timeout_is_reported_as_not_graded(course):
    course.write(
        "sql/01.sql", format_exercise("1.1", "SELECT sum(hash(range)) FROM range(1e15::BIGINT)")
    )
    course.write("class/ash/1.1.sql", "SELECT 1")
    report = course("grade", "--submissions", "class", "--timeout", "1", code=1).out
    assert "not graded: 1.1" in report


@pytest.mark.skipif(sys.platform == "win32", reason="imitates load with SIGSTOP")
def test_answer_that_gets_no_cpu_time_is_not_stopped(course):
    slow_answer = "SELECT name FROM a WHERE (SELECT sum(hash(range)) FROM range(30_000_000)) > 0"
    course.write("sql/01.sql", JOIN_SETUP + format_exercise("1.1", "SELECT name FROM a"))
    course.write("answers/1.1.sql", slow_answer)
    command = [*COMMAND, "grade", "--json", "--timeout", "2"]
    with psutil.Popen(command, cwd=course.root, stdout=subprocess.PIPE) as process:
        while not (status := read_status(process)) or not status[1].runs_answer:
            time.sleep(0.002)
        status[0].suspend()
        time.sleep(2.5)
        status[0].resume()
        [result] = json.loads(process.stdout.read())["results"]
    assert result["reason"] in ("solved", "not_graded")


def read_status(process):
    """Return the worker of `process` and its status, or None until it is in its workspace."""
    for worker in process.children():
        for directory in Path(worker.cwd()).parents:
            if directory.name.startswith("worker-"):
                return worker, read_worker_status(directory)
    return None
