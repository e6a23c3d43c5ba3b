"""Compatibility with DuckDB versions other than the one running the tests."""

import os
import subprocess

import pytest
from conftest import (
    BUILDS,
    IS_DUCKDB_2,
    REPOSITORY,
    build_environment,
    parse_rows,
    requires_duckdb_2,
)

pytestmark = pytest.mark.external_tools

DUCKDB_1_PYTHON = os.environ.get("FILESLAB_PYTHON_WITH_DUCKDB_1")
SCRIPT = """\
COPY (SELECT range AS n, range / 7 AS x, md5(range::TEXT) m FROM range(3000)) TO 'out/a.parquet';
FROM 'out/a.parquet';
SELECT sum(total_compressed_size) AS bytes FROM parquet_metadata('out/a.parquet');
--| name: time
SELECT typeof(at_) AS kind FROM 'data/a.json';
"""
OVERWRITE_TEMPLATE = """\
COPY (SELECT {} FROM (SELECT range AS a, 'x' || a AS b FROM range(2000)))
TO 'out/a.parquet' (COMPRESSION zstd, USE_TMP_FILE false);
SELECT sum(a) AS a, max(b) AS b FROM 'out/a.parquet';
"""


@requires_duckdb_2
@pytest.mark.skipif(not DUCKDB_1_PYTHON, reason="FILESLAB_PYTHON_WITH_DUCKDB_1 is not set")
def test_course_recorded_on_1_5_is_reviewed_on_2_0(course):
    course.write("data/a.json", '[{"at_": "2026-01-02T03:04:05Z"}]')
    course.write("sql/a.sql", SCRIPT)
    course.write("lessons/a.md", "<!-- fileslab: output a#time -->\n<!-- /fileslab -->\n")
    update_command = [DUCKDB_1_PYTHON, "-m", "fileslab", "update"]
    subprocess.run(update_command, cwd=course.root, env=build_environment(), check=True)
    assert parse_rows(course.read("lessons/a.md")) == [["TIMESTAMP"]]
    report = course("check", code=1).out
    assert report.count("The golden is from DuckDB 1.5.5; this is DuckDB 2.0") == 1
    assert course("update", "--review", stdin="a\n").out.count("[a]ccept") == 1
    assert parse_rows(course.read("lessons/a.md")) == [["TIMESTAMP WITH TIME ZONE"]]
    assert "DuckDB 2.0" in course.read("sql/expected/a.txt")
    course("check")


@pytest.mark.parametrize("version", ["1.4.4", "2.1.0"])
def test_unsupported_version_is_rejected_with_hint(course, tmp_path, version):
    course.write("sql/a.sql", "SELECT 1;")
    stub_source = f"__version__ = {version!r}\nDuckDBPyConnection = DuckDBPyRelation = object\n"
    (tmp_path / "duckdb.py").write_text(stub_source)
    report = course("check", code=2, PYTHONPATH=str(tmp_path)).out
    assert f"this is DuckDB {version}" in report and "pip install" in report


def test_overwritten_file_is_not_read_from_stale_cache(course):
    """The file keeps its size and mtime second, the only fields that DuckDB 1.5's cache checks."""
    script = "".join(OVERWRITE_TEMPLATE.format(columns) for columns in ["a, b", "b, a"] * 5)
    course.write("sql/a.sql", script)
    assert parse_rows(course("run", "a").out) == [["1999000", "x999"]] * 10


GLOB_SCRIPT = """\
SELECT filename, [filename] AS nested, a, 'x\\y' AS kept FROM 'data/*/*.csv' ORDER BY a;
FROM glob('data/**');
SELECT parse_filename(filename), replace(filename, '\\', '/') FROM 'data/*/*.csv' ORDER BY a;
"""


@pytest.fixture
def partitioned_course(course):
    course.write("data/one/a b.csv", "a\n1\n")
    course.write("data/two/c.csv", "a\n2\n")
    course.write("sql/01.sql", GLOB_SCRIPT)
    return course


def test_audit_flags_a_value_derived_from_glob_separators_on_1_5(partitioned_course):
    partitioned_course("audit")
    partitioned_course.write(
        "sql/01.sql", "SELECT split_part(filename, '/', 2) FROM 'data/*/*.csv'"
    )
    report = partitioned_course("audit", code=0 if IS_DUCKDB_2 else 1).out
    assert ("backslashes on Windows" in report) != IS_DUCKDB_2


@pytest.mark.skipif(
    not (DUCKDB_1_PYTHON and "windows" in BUILDS), reason="needs DuckDB 1.5 and Wine"
)
def test_glob_paths_have_one_golden_on_linux_and_windows_with_1_5(partitioned_course, tmp_path):
    windows_python = [
        REPOSITORY / "tools/platform.sh",
        "windows",
        "--venv",
        tmp_path / "venv",
        "-m",
    ]
    for command in (
        [DUCKDB_1_PYTHON, "-m", "fileslab", "update"],
        [*windows_python, "pip", "install", "--quiet", "--no-compile", "duckdb==1.5.5", REPOSITORY],
        [*windows_python, "fileslab", "check"],
    ):
        subprocess.run(
            command, cwd=partitioned_course.root, env=build_environment(), input=b"", check=True
        )
