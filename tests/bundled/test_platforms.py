"""Control experiment for cross-platform checks: without masks, goldens fail on other builds."""

import subprocess
import sys

import pytest
from conftest import BUILDS, REPOSITORY, build_environment

pytestmark = pytest.mark.external_tools

SCRIPT = """\
COPY (FROM 'data/jobs.json') TO 'out/jobs.parquet' (COMPRESSION snappy);

--| name: snappy
SELECT sum(total_compressed_size) AS bytes FROM parquet_metadata('out/jobs.parquet');

--| name: raw
SELECT sum(total_uncompressed_size) AS bytes FROM parquet_metadata('out/jobs.parquet');
"""
# A script file instead of `-c`, so that spawned workers also apply the patch.
UNMASKED_MAIN = """\
from fileslab.cli import main
from fileslab.golden import masks

assert callable(masks.group_size_masks_by_cell)
masks.group_size_masks_by_cell = lambda table: {}
if __name__ == "__main__":
    main()
"""


@pytest.fixture(params=["windows", "arm64"])
def emulated_python(request):
    if request.param not in BUILDS:
        pytest.skip(f"needs an emulated build: set FILESLAB_BUILDS={request.param}")
    return [REPOSITORY / "tools" / "platform.sh", request.param]


@pytest.fixture
def sizes_course(course):
    course.write("data/jobs.json", (REPOSITORY / "data" / "jobs.json").read_bytes())
    course.write("sql/01-sizes.sql", SCRIPT)
    return course


def run_command(course, *command, code=0):
    """Run `command` in `course`, assert that it exits with `code`, and return its stdout."""
    process = subprocess.run(
        command,
        cwd=course.root,
        env=build_environment(),
        input="",
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    assert process.returncode == code, process.stdout + process.stderr
    return process.stdout


def test_golden_with_snappy_sizes_passes_on_another_build(sizes_course, emulated_python):
    sizes_course("update")
    assert sizes_course.read("sql/expected/01-sizes.txt").count("<masked>") == 1

    assert "1 passed, 0 failed" in run_command(
        sizes_course, *emulated_python, "-m", "fileslab", "check"
    )


def test_without_masks_only_the_snappy_size_differs(sizes_course, emulated_python):
    sizes_course.write("unmasked.py", UNMASKED_MAIN)
    run_command(sizes_course, sys.executable, "unmasked.py", "update")
    assert "<masked>" not in sizes_course.read("sql/expected/01-sizes.txt")
    run_command(sizes_course, sys.executable, "unmasked.py", "check")

    report = run_command(sizes_course, *emulated_python, "unmasked.py", "check", code=1)

    assert "snappy: 1 cell differs" in report
    assert "raw:" not in report
