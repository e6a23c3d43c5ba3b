"""The results of `fileslab web`: computed once, then paged, sorted, charted and exported."""

import html
import re
from urllib.request import Request, urlopen

import duckdb
import pytest
from conftest import Course, format_settings
from serving import start_server, write_sales_course

SCRATCH = {"key": "scratch", "script": "sql/02-more.sql", "position": 99}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_server(
        write_sales_course(Course(tmp_path_factory.mktemp("web") / "a[1]=b"))
    ) as server:
        yield server


def run_sql(server, sql, **parameters):
    return server.call_action("run", **SCRATCH, text=sql, **parameters)


def store_results(server, sql):
    text = run_sql(server, sql)["html"]
    assert "problem" not in text, text
    return re.findall(r'data-result="(.*?)"', text)


def read_rows(server, result_id, **view):
    text = server.call_action("view", result=result_id, **view)["html"].partition("<tbody>")[2]
    rows = (re.findall(r"(?s)<td.*?>(.*?)</td>", row) for row in text.split("</tr>")[:-1])
    return [[html.unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in rows]


def download(server, path):
    request = Request(server.build_url(path), headers={"X-Fileslab-Token": server.token})
    with urlopen(request) as response:
        return response.read()


def test_every_result_of_a_run_is_paged_without_losing_rows(server):
    queries = "FROM range(125) ORDER BY random(); FROM range(125) ORDER BY range % 2"
    result_ids = store_results(server, queries)
    assert len(result_ids) == 2
    for result_id in result_ids:
        pages = [read_rows(server, result_id, offset=offset) for offset in (0, 50, 100)]
        assert sorted(int(cell) for page in pages for [cell] in page) == list(range(125))


def test_dynamic_pivot_and_repeated_column_names_are_stored(server):
    pivot = "PIVOT (SELECT item FROM 'data/sales.csv') ON item USING count(*)"
    result_ids = store_results(server, f"{pivot}; SELECT 1 AS a, 2 AS a")
    assert [read_rows(server, item) for item in result_ids] == [[["1", "1", "2"]], [["1", "2"]]]
    assert server.call_action("view", result=result_ids[1])["html"].count(">a</button>") == 2


def test_last_page_of_ten_million_rows_is_read(server):
    [result_id] = store_results(server, "FROM range(10_000_000)")
    text = server.call_action("view", result=result_id, offset=9_999_990)["html"]
    assert "Rows 9,999,991–10,000,000 of 10,000,000" in text and ">9999999<" in text


@pytest.mark.parametrize(
    "values",
    [
        ["9", "10", "100"],
        ["9::HUGEINT", "10", "1e30::HUGEINT"],
        ["INTERVAL '-1 day'", "INTERVAL '9 hours'", "INTERVAL '10 hours'"],
        ["[9]", "[10]", "[10, 1]"],
        [f"'{name}'::ENUM('low', 'high', 'top')" for name in ("low", "high", "top")],
    ],
)
def test_column_is_sorted_by_its_type_with_nulls_last(server, values):
    rows = ", ".join(f"({index}, {values[index]})" for index in (1, 2, 0))
    [result_id] = store_results(server, f"VALUES {rows}, (3, NULL)")
    assert [row[0] for row in read_rows(server, result_id, sort="1")] == list("0123")
    assert [row[0] for row in read_rows(server, result_id, sort="-1")] == list("2103")


def test_export_keeps_names_types_and_values(server, tmp_path):
    query = """SELECT 1 AS "a, b", sum(9007199254740993) AS big, 'x"y' AS t, NULL AS nothing,
        {'l': [1.5, NULL], 's': 'it''s, [a]'} AS doc, INTERVAL '-1 day' AS gap,
        DATE '2026-01-02' AS t"""
    [result_id] = store_results(server, query)
    (file := tmp_path / "a.parquet").write_bytes(
        download(server, f"/_/export/parquet?result={result_id}")
    )
    [row] = duckdb.sql(f"FROM '{file}'").fetchall()
    assert row[:6] == (
        1,
        9007199254740993,
        'x"y',
        None,
        {"l": [1.5, None], "s": "it's, [a]"},
        "-1 day",
    )
    lines = download(server, f"/_/export/csv?result={result_id}").decode().splitlines()
    assert lines[0].startswith('"a, b",big,t,') and lines[1].startswith(
        '1,9007199254740993,"x""y",,'
    )


def test_name_of_a_type_is_never_run_as_sql(server, tmp_path):
    name = f"INT) AS c) ; COPY (SELECT 1) TO '{tmp_path}/escaped.csv'; --"
    [result_id] = store_results(server, f'CREATE TYPE "{name}" AS INT[]; SELECT [1]::"{name}" AS x')
    assert read_rows(server, result_id, sort="0") == [["[1]"]]
    assert not (tmp_path / "escaped.csv").exists()


def test_long_cell_is_short_in_the_page_and_opens_whole(server):
    [result_id] = store_results(
        server, "SELECT repeat('ab ', 2000) || 'end', [{'n': 1e30::HUGEINT}]"
    )
    assert len(read_rows(server, result_id)[0][0]) < 100
    text, tree = (
        server.call_action("cell", result=result_id, row=0, column=index)["html"]
        for index in (0, 1)
    )
    assert "ab end</pre>" in text and "<b>n</b> 1000000000000000019884624838656" in tree


def test_chart_has_one_scale_for_all_series_and_pages(server):
    [result_id] = store_results(server, "SELECT i, 13 AS a, 31 + i AS b FROM range(170) t(i)")
    for offset in 0, 50:
        text = server.call_action("view", result=result_id, mode="bars", offset=offset)["html"]
        widths = [float(width) for width in re.findall(r'width="([\d.]+)%"', text)]
        assert widths[:2] == [6.5, (31 + offset) / 2] and ">200</text>" in text
    text = server.call_action("view", result=result_id, mode="lines")["html"]
    assert text.count("<polyline") == 2 and ">169</text>" in text and "<li>200</li>" in text


def test_line_chart_of_many_rows_keeps_a_single_peak(server):
    [result_id] = store_results(server, "SELECT i, if(i = 54321, 8, 0) FROM range(100_000) t(i)")
    text = server.call_action("view", result=result_id, mode="lines")["html"]
    assert "54.32,0" in text and len(text) < 50_000


def test_database_is_downloaded_as_one_complete_file(server, tmp_path):
    text = run_sql(server, "ATTACH 'out/a.duckdb'; CREATE TABLE a.t AS FROM range(7)")["html"]
    [path] = re.findall(r'href="(/_/file.*?)"', text)
    (tmp_path / "a.duckdb").write_bytes(download(server, path))
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        assert connection.sql("SELECT count(*) FROM t").fetchall() == [(7,)]


def test_all_written_files_are_counted_and_an_edited_example_says_it_is_undone(server):
    sql = "COPY (SELECT range AS k, 1 FROM range(215)) TO 'out/p' (PARTITION_BY k)"
    text = run_sql(server, sql, is_edited=True)["html"]
    assert "It wrote 215 files, of which these are the first 200" in text and "undone" in text


@pytest.mark.parametrize(
    ("sql", "location"),
    [
        ("EXPLAIN SELECT nope", [1, 15]),
        ("SELECT 1; EXPLAIN ANALYZE\nSELECT 1, nope", [2, 10]),
        ("SELECT 1; SELECT nope", [1, 17]),
        ("FROM 'data/sales.csv' WHERE item::INT > 0", [1, 32]),
        ("SELECT error('no position')", None),
    ],
)
def test_error_is_located_exactly_or_not_at_all(server, sql, location):
    response = run_sql(server, sql)
    assert "problem" in response["html"]
    assert response["location"] == location


def test_request_that_arrives_after_a_newer_one_is_not_run(server):
    parameters = SCRATCH | {"key": "late"}
    server.call_action("stop", **parameters, sequence=9)
    endless_query = "SELECT count(*) FROM range(1e15::BIGINT) WHERE hash(range) = 0"
    assert (
        "stopped" in server.call_action("run", **parameters, text=endless_query, sequence=8)["html"]
    )


def test_missing_page_and_expired_result_say_how_to_go_on(server):
    status, text = server.request("/lessons/nope.md")
    assert status == 404 and "no page /lessons/nope.md" in text and 'href="/_/contents"' in text
    assert "Run its query again" in server.call_action("view", result="0-0")["html"]


def test_pages_that_share_a_lesson_are_all_chapters_in_order(directory):
    directory.write("pyproject.toml", format_settings('scripts = ["posts/*.md"]'))
    names = ["2026-01-05-a", "2026-1-20-b", "2026-11-02-c"]
    for name in names:
        directory.write(
            f"posts/{name}.md", f"# Post {name[-1]}\n\nWhy?\n\n```sql\nSELECT 1;\n```\n"
        )
    with start_server(directory) as server:
        contents = server.request("/_/contents")[1]
        assert "Start: Post a" in contents and contents.count("<p>Why?</p>") == 3
        for name, title in zip(names, ["Next: Post b", "Next: Post c"], strict=False):
            assert title in server.request(f"/posts/{name}.md")[1]


def test_page_marks_another_database_and_does_not_offer_to_run_a_fragment(course):
    blocks = "<!-- fileslab: source 02-more#two -->\n<!-- /fileslab -->\n\n```sql\nWHERE x\n```\n"
    write_sales_course(course).edit("lessons/01-sales.md", "## Practice", blocks)
    course.write("lessons/01-tips.md", "# Companion\n")
    with start_server(course) as server:
        text, companion = (
            server.request(f"/lessons/01-{name}.md")[1] for name in ("sales", "tips")
        )
    assert text.count('class="boundary"') == 1 and text.count("data-original") == 3
    assert ">Companion" in text and "<textarea" not in companion
