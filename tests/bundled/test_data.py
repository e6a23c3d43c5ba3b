"""The committed data matches the generator's output and the values that the lessons quote."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = ROOT / "data"
FILE_NAMES = ("runs.json", "jobs.json", "orders.csv", "order_items.csv")


def load_dataset(directory):
    """Return a connection with one table per data file in `directory`, and a `steps` view."""
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'UTC'")
    for name in FILE_NAMES:
        read_file = connection.read_json if name.endswith(".json") else connection.read_csv
        read_file(str(directory / name)).to_table(Path(name).stem)
    connection.execute("""
        CREATE VIEW steps AS
        SELECT *, epoch(completed_at - started_at) AS seconds
        FROM (SELECT id, labels[1] AS os, unnest(steps, recursive := true) FROM jobs)
    """)
    return connection


@pytest.fixture(scope="module")
def main_dataset():
    with load_dataset(DATA_DIRECTORY) as connection:
        yield connection


@pytest.fixture(scope="module")
def grading_dataset():
    with load_dataset(DATA_DIRECTORY / "grading") as connection:
        yield connection


@pytest.fixture(params=["main_dataset", "grading_dataset"])
def dataset(request):
    return request.getfixturevalue(request.param)


def fetch_rows(connection, sql, *parameters):
    """Return all rows of `sql`, executed with `parameters`."""
    return connection.execute(sql, parameters).fetchall()


def test_committed_files_match_generator_output(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "generate_data.py", tmp_path], check=True)
    generated_paths = {path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()}
    assert generated_paths == {
        Path(directory, name) for directory in (".", "grading") for name in FILE_NAMES
    }
    stale_paths = [
        path
        for path in generated_paths
        if (tmp_path / path).read_bytes() != (DATA_DIRECTORY / path).read_bytes()
    ]
    assert not stale_paths, "to regenerate: python tools/generate_data.py"


EXPECTED_ROWS = {
    "SELECT count(*) FROM runs": [(125,)],
    "SELECT min(createdAt)::VARCHAR, max(createdAt)::VARCHAR FROM runs": [
        ("2026-09-13 15:53:16+00", "2026-09-14 14:01:09+00")
    ],
    "SELECT DISTINCT databaseId // 1_000_000_000 FROM runs": [(35,)],
    "SELECT count(*), countif(steps = []) FROM jobs": [(315, 4)],
    "SELECT count(*) FROM steps": [(2204,)],
    "SELECT labels[1], count(*) FROM jobs GROUP BY ALL ORDER BY 2 DESC": [
        ("ubuntu-latest", 246),
        ("windows-latest", 35),
        ("macos-latest", 34),
    ],
    "SELECT countif(conclusion = 'failure') FROM jobs WHERE labels[1] = 'windows-latest'": [(3,)],
    "SELECT count(*) FROM orders": [(2400,)],
    "SELECT count(*) FROM order_items": [(4796,)],
}


@pytest.mark.parametrize("sql", EXPECTED_ROWS)
def test_query_returns_value_quoted_in_lessons(main_dataset, sql):
    assert fetch_rows(main_dataset, sql) == EXPECTED_ROWS[sql]


def test_jobs_file_is_about_500_kb():
    assert (DATA_DIRECTORY / "jobs.json").stat().st_size == pytest.approx(500_000, rel=0.05)


EXPECTED_COLUMNS = {
    "runs": "attempt conclusion createdAt databaseId event headBranch headSha startedAt status"
    " updatedAt workflowName",
    "jobs": "id run_id name status conclusion created_at started_at completed_at runner_name"
    " labels steps",
    "(SELECT unnest(steps[1]) FROM jobs)": "number name conclusion started_at completed_at",
    "orders": "order_id ordered_at basket_minor shipping_fee_minor priority_flag distance_km",
    "order_items": "order_id line_number product quantity line_total_minor",
}


@pytest.mark.parametrize("table", EXPECTED_COLUMNS)
def test_columns_have_expected_order_in_both_datasets(main_dataset, grading_dataset, table):
    main_schema = fetch_rows(main_dataset, f"DESCRIBE FROM {table}")
    assert [row[0] for row in main_schema] == EXPECTED_COLUMNS[table].split()
    assert fetch_rows(grading_dataset, f"DESCRIBE FROM {table}") == main_schema


def test_glob_over_json_files_has_expected_shape(main_dataset):
    relation = main_dataset.read_json(str(DATA_DIRECTORY / "*.json"), union_by_name=True)
    assert relation.shape == (440, 20)


def test_jobs_parquet_has_expected_column_chunks(main_dataset, tmp_path):
    path = str(tmp_path / "jobs.parquet")
    main_dataset.table("jobs").to_parquet(path)
    chunks = fetch_rows(
        main_dataset, "SELECT path_in_schema, num_values FROM parquet_metadata(?)", path
    )
    assert len(chunks) == 15
    assert [value_count for name, value_count in chunks if name.startswith("steps")] == [2208] * 5


INVARIANTS = {
    "no run at second :00": "SELECT bool_and(second(createdAt) > 0) FROM runs",
    "runs newest first": """
        SELECT bool_and(a.createdAt > b.createdAt AND a.databaseId > b.databaseId)
        FROM runs a JOIN runs b ON b.rowid = a.rowid + 1""",
    "job ids are unique": "SELECT count(DISTINCT id) = count(*) FROM jobs",
    "jobs lie within their runs": """
        SELECT bool_and(coalesce(createdAt <= created_at AND completed_at <= updatedAt, false))
        FROM runs FULL JOIN jobs ON run_id = databaseId""",
    "a run fails when a job does": """
        SELECT bool_and((conclusion = 'failure')
            = (databaseId IN (SELECT run_id FROM jobs WHERE conclusion = 'failure')))
        FROM runs""",
    "a job fails when a step does": """
        SELECT bool_and((conclusion = 'failure')
            = (id IN (SELECT id FROM steps WHERE conclusion = 'failure')))
        FROM jobs""",
    "no steps, no runner": "SELECT bool_and((steps = []) = (runner_name IS NULL)) FROM jobs",
    "some runs are retries": "SELECT bool_or(attempt > 1) FROM runs",
    "some jobs have several labels": "SELECT bool_or(len(labels) > 1) FROM jobs",
    "Windows is slower": """
        SELECT avg(seconds) FILTER (os = 'windows-latest')
            > 1.5 * avg(seconds) FILTER (os = 'ubuntu-latest')
        FROM steps WHERE name = 'Run tests'""",
    "distances have gaps": "SELECT count(distance_km) BETWEEN 1 AND count(*) - 1 FROM orders",
    "items sum to baskets": """
        SELECT bool_and(basket_minor IS NOT DISTINCT FROM total)
        FROM orders FULL JOIN (
            SELECT order_id, sum(line_total_minor) AS total FROM order_items GROUP BY ALL
        ) USING (order_id)""",
}


@pytest.mark.parametrize("invariant", INVARIANTS)
def test_invariant_holds(dataset, invariant):
    assert fetch_rows(dataset, INVARIANTS[invariant]) == [(True,)]


@pytest.mark.parametrize(
    ("sql", "expected_main", "expected_grading"),
    [
        ("SELECT mode(workflowName) FROM runs WHERE conclusion = 'failure'", "E2E", "Docs"),
        (
            """SELECT name FROM steps WHERE os = 'ubuntu-latest' GROUP BY ALL HAVING count(*) > 10
            AND corr(seconds, epoch(started_at)) > 0.7""",
            "Run tests",
            "Install dependencies",
        ),
    ],
    ids=["failing workflow", "slowing step"],
)
def test_trend_differs_in_grading_dataset(
    main_dataset, grading_dataset, sql, expected_main, expected_grading
):
    assert fetch_rows(main_dataset, sql) == [(expected_main,)]
    assert fetch_rows(grading_dataset, sql) == [(expected_grading,)]


@pytest.mark.parametrize(
    "columns",
    [
        "workflowName FROM runs",
        "headBranch FROM runs",
        "event FROM runs",
        "conclusion FROM runs",
        "attempt FROM runs",
        "createdAt::DATE FROM runs",
        "name FROM jobs",
        "conclusion FROM jobs",
        "labels FROM jobs",
        "runner_name FROM jobs",
        "name FROM steps",
        "conclusion FROM steps",
        "shipping_fee_minor FROM orders",
        "ordered_at::DATE FROM orders",
        "product FROM order_items",
    ],
)
def test_grading_dataset_has_same_categories_with_different_counts(
    main_dataset, grading_dataset, columns
):
    sql = f"SELECT #1, count(*) FROM (SELECT {columns}) GROUP BY 1 ORDER BY 1"
    main_counts, grading_counts = fetch_rows(main_dataset, sql), fetch_rows(grading_dataset, sql)
    assert [value for value, _ in main_counts] == [value for value, _ in grading_counts]
    assert main_counts != grading_counts


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT countif(conclusion = 'failure'), countif(conclusion = 'cancelled'),
        countif(attempt > 1), epoch(min(createdAt)), epoch(max(createdAt)) FROM runs""",
        """SELECT countif(conclusion = 'failure'), countif(steps = []), countif(len(labels) > 1),
        max(completed_at - started_at) FROM jobs""",
        "SELECT count(*), sum(seconds), max(seconds) FROM steps",
        """SELECT sum(basket_minor), max(basket_minor), sum(shipping_fee_minor), sum(priority_flag),
        count(distance_km), max(distance_km) FROM orders""",
    ],
    ids=["runs", "jobs", "steps", "orders"],
)
def test_every_aggregate_differs_in_grading_dataset(main_dataset, grading_dataset, sql):
    [main_row], [grading_row] = fetch_rows(main_dataset, sql), fetch_rows(grading_dataset, sql)
    assert [
        main_value
        for main_value, grading_value in zip(main_row, grading_row, strict=True)
        if main_value == grading_value
    ] == []
