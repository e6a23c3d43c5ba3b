"""Compare http://files.test/ with the real httpfs extension, which is built only for DuckDB 1.5.

The extension is copied to DuckDB's extension directory, and every address is on loopback.
"""

import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest
from conftest import Course, parse_rows

from fileslab.execution.file_server import serve_directory

httpfs_package = pytest.importorskip("duckdb_extension_httpfs")
REQUIREMENTS = ("server", "network")
# For these queries, httpfs's buffering and probing (not emulated) produce different requests.
BUFFERED_QUERIES = [
    "FROM read_json('{}data/a.json')",
    "FROM '{}data/a.csv.gz'",
    "SELECT text FROM '{}data/big.parquet' WHERE n = 250000",
    "SELECT size, content FROM read_blob('{}data/empty.txt')",
    "COPY (SELECT 1) TO '{}out/a.csv'",
]
QUERIES = [
    *BUFFERED_QUERIES,
    "FROM '{}data/a.csv'",
    "SELECT count(*), sum(n) FROM '{}data/long.csv'",
    "FROM '{}data/a b.csv'",
    "FROM '{}data/a%20b.csv'",
    "FROM read_csv('{}data/a.csv?x=1')",
    "SELECT count(*) FROM '{}data/big.parquet'",
    "SELECT sum(n) FROM '{}data/big.parquet'",
    "SELECT num_rows FROM parquet_file_metadata('{}data/big.parquet')",
    "SELECT k, n FROM read_csv(['{0}data/k=1/a.csv', '{0}data/k=2/a.csv']) WHERE k = 2",
    "SELECT size, content FROM read_text('{}data/a.csv')",
    "SELECT size FROM read_blob('{}data/big.parquet')",
    "SELECT content FROM read_text('{}data/k=1/')",
    "SELECT filename FROM read_blob(['{0}data/a.csv', '{0}data/absent.csv'])",
    "SELECT size FROM read_blob(['{0}data/a.csv', '{0}data/absent.csv'])",
    "FROM '{}data/absent.csv'",
    "FROM '{}data/absent.parquet'",
    "FROM '{}data/*.csv'",
    "FROM '{}data/{{a,b}}.csv'",
    "FROM glob('{}data/absent.csv')",
    "FROM read_parquet('{}data/a.csv')",
]


def write_data(course):
    for name in ("a.csv", "a b.csv", "k=1/a.csv", "k=2/a.csv"):
        course.write(f"data/{name}", "n\n1\n2\n")
    course.write("data/a.json", '[{"n": 1}]')
    course.write("data/empty.txt", "")
    for name, query in {
        "big.parquet": "SELECT range AS n, md5(range::TEXT) AS text FROM range(300000)",
        "long.csv": "SELECT range AS n FROM range(300000)",
        "a.csv.gz": "SELECT 1 AS n",
    }.items():
        duckdb.execute(f"COPY ({query}) TO '{course.root / 'data' / name}'")


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """The result and HTTP requests of each query, with httpfs and emulated, by script name."""
    course, home = Course(tmp_path_factory.mktemp("httpfs")), tmp_path_factory.mktemp("home")
    [(platform,)] = duckdb.execute("PRAGMA platform").fetchall()
    directory = home / ".duckdb" / "extensions" / f"v{duckdb.__version__}" / platform
    directory.mkdir(parents=True)
    shutil.copy(
        next(Path(httpfs_package.__file__).parent.rglob("httpfs.duckdb_extension")), directory
    )
    write_data(course)
    with ExitStack() as stack:
        for index, query in enumerate(QUERIES):
            real_url = f"http://127.0.0.1:{stack.enter_context(serve_directory(course.root))}/"
            for requirement, url in ("network", real_url), ("server", "http://files.test/"):
                log_query = f"SELECT content FROM read_text('{url}_requests.json')"
                course.write(
                    f"sql/{requirement}{index}.sql",
                    f"--| needs: {requirement}\n{query.format(url)};{log_query}",
                )
        names = [
            f"{requirement}{index}" for index in range(len(QUERIES)) for requirement in REQUIREMENTS
        ]
        env = {"HOME": str(home), "HTTP_PROXY": "", "http_proxy": ""}
        output = course("run", "--online", *names, code=None, **env).out
    output = re.sub(r"127\.0\.0\.1:\d+", "files.test", output)
    parts = re.split(r"(?m)^sql/(\w+)\.sql\n", output)
    return dict(zip(parts[1::2], map(parse_run_output, parts[2::2]), strict=True))


def parse_run_output(text):
    """Return the error or rows, and the logged requests, from the `run` output `text`."""
    query_output, _, request_log = text.partition(
        "SELECT content FROM read_text('http://files.test/_requests"
    )
    error = re.search(r"(?m)^\w[\w ]* Error.*", query_output)
    requests = json.loads(parse_rows(request_log)[0][0])
    return error[0] if error else parse_rows(query_output), [
        list(request.values())[1:] for request in requests
    ]


@pytest.mark.parametrize(("query_index", "query"), list(enumerate(QUERIES)))
def test_emulation_matches_httpfs_results_and_requests(outputs, query_index, query):
    (emulated_result, emulated_requests), (real_result, real_requests) = (
        outputs[f"{requirement}{query_index}"] for requirement in REQUIREMENTS
    )
    assert emulated_result == real_result
    if query not in BUFFERED_QUERIES:
        assert emulated_requests == real_requests
    else:
        assert count_requested_bytes(emulated_requests) == pytest.approx(
            count_requested_bytes(real_requests), rel=0.01
        )


def count_requested_bytes(requests):
    """Return the total size of `requests`, counting duplicates once."""
    return sum(size for *_, size in set(map(tuple, requests)))
