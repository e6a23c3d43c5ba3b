"""Every form of shown result is recognized, compared as a reader would, and updated in place."""

import subprocess
import sysconfig
from pathlib import Path

import pytest
from checked_page import PageChecker, format_fence
from hypothesis import given, settings
from hypothesis import strategies as st

from fileslab.sql.lexer import quote_literal

VERIFIED, DIFFERENT, UNVERIFIED, NO_RESULT = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 0)
QUERY = "FROM (VALUES ('wren', 42), ('owl', 7)) t(bird, n);"
SQL = format_fence(QUERY)
BOX = """\
┌─────────┬───────┐
│  bird   │   n   │
│ varchar │ int32 │
├─────────┼───────┤
│ wren    │    42 │
│ owl     │     7 │
└─────────┴───────┘"""
OLD_FOOTER = "├─────────┴───────┤\n│ 2 rows          │\n└─────────────────┘"
PIPE_TABLE = "| bird | n  |\n|------|---:|\n| wren | 42 |\n| owl  |  7 |\n"
ASCII_TABLE = (
    "+------+----+\n| bird | n  |\n+------+----+\n| wren | 42 |\n| owl  | 7  |\n+------+----+"
)
FORMS = {
    "box": SQL + format_fence(BOX, "text"),
    "box after prose": SQL + "The output is:\n\n" + format_fence(BOX, "console"),
    "box with inner footer": SQL + format_fence(BOX[: BOX.index("└")] + OLD_FOOTER, ""),
    "box without types": SQL + format_fence(BOX.replace("│ varchar │ int32 │\n", ""), ""),
    "indented box": SQL + "".join(f"    {line}\n" for line in BOX.split("\n")),
    "box in its own SQL fence": SQL + format_fence(BOX),
    "box inside the fence": format_fence(f"{QUERY}\n{BOX}"),
    "pipe table": SQL + PIPE_TABLE,
    "pipe table at end of file": SQL + PIPE_TABLE.rstrip(),
    "pipe table with code": SQL + "Birds:\n\n`bird` | `n`\n--- | ---\n`wren` | `42`\n`owl` | `7`\n",
    "quoted pipe table": "".join(f"> {line}\r\n" for line in (SQL + PIPE_TABLE).splitlines()),
    "pipe table in a fence": SQL + format_fence(PIPE_TABLE.strip(), "text"),
    "psql": SQL + format_fence(" bird | n\n------+----\n wren | 42\n owl  |  7\n(2 rows)", ""),
    "ASCII table": SQL + format_fence(ASCII_TABLE, "text"),
    "CSV": SQL + format_fence("bird,n\nwren,42\nowl,7", "csv"),
    "list mode without header": SQL + format_fence("wren|42\nowl|7", "text"),
    "value": format_fence("SELECT 6 * 7;") + format_fence("42", "text"),
    "value with comment": format_fence("SELECT 6 * 7;") + format_fence("42 -- the answer", "text"),
    "list value": format_fence("SELECT [1, 42];") + format_fence("[1, 42]", "text"),
    "text value": format_fence("SELECT 'route ' || 42;") + format_fence("route 42", "text"),
    "error": format_fence("SELECT 'a42'::INT;")
    + format_fence("Conversion Error:\nCould not convert string 'a42' to INT32", "console"),
    "session": format_fence(f"$ duckdb\nD {QUERY.replace(' t(', '\n· t(')}\n{BOX}\nD", "console"),
    "session with database": format_fence(f"memory D .mode csv\nmemory D {QUERY}\nwren,42\nowl,7"),
    "MyST cell": format_fence(f":tags: [a]\n%%sql\n{QUERY}", "{code-cell}") + PIPE_TABLE,
    "MyST container": f"````{{note}}\n{SQL}{PIPE_TABLE}````\n",
}


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return PageChecker(tmp_path_factory.mktemp("pages"))


def falsify_last(text, old, new):
    return new.join(text.rsplit(old, 1))


@pytest.mark.parametrize("form", FORMS)
def test_form_is_verified_and_restored_byte_for_byte_once_falsified(checker, form):
    page = "# Birds\n\n" + FORMS[form]
    assert checker.get_verdicts(page) == VERIFIED
    assert checker.get_verdicts(falsified := falsify_last(page, "42", "43")) == DIFFERENT
    assert checker.update(falsified) == page


@pytest.mark.parametrize("form", [form for form in FORMS if "'wren', 42" in FORMS[form]])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("'owl', 7)", "'a long-eared owl', 1234567)"),
        ("7))", "7), ('jay', 3))"),
        (", ('owl', 7)", ""),
        ("42), ('owl', 7)", "42, true), ('owl', 7, false)"),
    ],
)
def test_update_follows_a_changed_query(checker, form, old, new):
    if form.startswith(("list mode", "session with")) and "true" in new:
        pytest.skip("CSV without a header is recognized by its number of columns")
    page = FORMS[form].replace(old, new, 1)
    assert checker.get_verdicts(page) == DIFFERENT
    assert checker.get_verdicts(checker.update(page)) == VERIFIED


@pytest.mark.parametrize("mode", ["duckbox", "box", "table", "markdown", "csv", "list", "column"])
def test_output_of_the_real_cli_is_verified(checker, mode):
    queries = [
        "SELECT range AS i, range / 3 AS x, NULL AS z FROM range(100);",
        "SELECT union_value(a := 2) AS u, 42::VARIANT AS v, 'a,b' AS s;",
    ]
    if mode == "duckbox":
        queries += [
            "SELECT range AS i, repeat('abc def ', 30) AS s FROM range(2);",
            "SELECT {'a': repeat('x', 70), 'b': [1, 2], 'c': repeat('y', 70)} AS s;",
            f"SELECT {', '.join(f'{n} AS column_number_{n}' for n in range(12))} FROM range(2);",
            "SELECT 1 AS a WHERE false;",
        ]
    page, cli = "", Path(sysconfig.get_path("scripts")) / "duckdb"
    for query in queries:
        command = [cli, "-no-init", "-c", f".mode {mode}", "-c", query]
        output = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
        page += format_fence(f"D {query}\n{output}", "console")
    assert checker.get_verdicts(page) == (len(queries), 0, 0, 0)


GROUPS = "SELECT k, count(*) AS n FROM (VALUES ('a'), ('b'), ('b'), ('c')) t(k) GROUP BY k"


def format_table(*rows):
    header, *body = (f"| {row.replace(' ', ' | ')} |\n" for row in rows)
    return "".join([header, "|" + "---|" * len(rows[0].split()) + "\n", *body, "\n"])


@pytest.mark.parametrize(
    ("sql", "shown", "expected"),
    [
        ("SELECT pi() AS x", format_table("x", "3.1416"), VERIFIED),
        ("SELECT pi() AS x", format_table("x", "3.1415"), DIFFERENT),
        ("SELECT 2.4 AS x", format_table("x", "2"), DIFFERENT),
        ("SELECT 1234567 AS x", format_table("x", "1,234,567"), VERIFIED),
        ("SELECT 'abcdef' AS x", format_table("x", "abc…"), VERIFIED),
        ("SELECT 'abcdef' AS x", format_table("x", "abd…"), DIFFERENT),
        ("SELECT NULL AS x, 1 AS y", format_table("x y", " 1"), VERIFIED),
        ("SELECT {'a': 'b'} AS x", format_fence("{'a': 'b'}", "text"), VERIFIED),
        ("FROM range(5000) t(i)", format_table("i", "0", "...", "4999"), VERIFIED),
        ("FROM range(5000) t(i)", format_table("i", "0", "...", "4998"), DIFFERENT),
        ("FROM range(3) t(i)", format_table("i", "0", "1"), DIFFERENT),
        ("FROM range(2) t(i)", format_table("i", "1", "0"), DIFFERENT),
        ("SELECT 1 + 1", format_table("total", "3"), DIFFERENT),
        ("SELECT 1 AS a, 2 AS b", format_table("a c", "1 2"), DIFFERENT),
        (GROUPS, format_table("k n", "c 1", "a 1", "b 2"), VERIFIED),
        (GROUPS, format_table("k n", "b 2", "c 1", "a 1"), VERIFIED),
        (GROUPS, format_table("k n", "b 1", "c 2", "a 1"), DIFFERENT),
        (f"{GROUPS} ORDER BY n", format_table("k n", "c 1", "a 1", "b 2"), VERIFIED),
        (f"{GROUPS} ORDER BY n", format_table("k n", "a 1", "c 1", "b 2"), VERIFIED),
        (f"{GROUPS} ORDER BY n", format_table("k n", "a 1", "b 2", "c 1"), DIFFERENT),
        (f"{GROUPS} LIMIT 1", format_table("k n", "d 1"), UNVERIFIED),
        ("SELECT typeof(now()) AS t", format_table("t", "DATE"), DIFFERENT),
        (
            "SELECT 1 AS name, 2 AS n",
            "| Name | Meaning |\n|-|-|\n| a | The first of them. |",
            NO_RESULT,
        ),
        ("SELECT 1 AS a, 2 AS b", format_table("option default", "x 5", "y 6"), NO_RESULT),
        ("SELECT 1 AS a, 2 AS b", "Options:\n\n" + format_table("a b c", "x y z"), UNVERIFIED),
        ("SELECT 1", format_fence("duckdb my.db", ""), UNVERIFIED),
        ("SELECT unnest(['wren', 'owl'])", format_fence("wren, owl", ""), UNVERIFIED),
        ("SELECT 1", format_fence("...", ""), NO_RESULT),
        ("SELECT random() < 0.5", format_fence("true", ""), UNVERIFIED),
        ("SELECT 1", format_fence("Guess what this gives.", "text"), NO_RESULT),
        ("SELECT 1", "The default is:\n\n" + format_fence("5432", "text"), UNVERIFIED),
        (QUERY, "<!-- fileslab: skip -->\n" + PIPE_TABLE.replace("42", "1"), NO_RESULT),
        (QUERY, "## Next\n\n" + PIPE_TABLE.replace("42", "1"), NO_RESULT),
        (QUERY, "## Next\n\n" + format_fence(BOX, ""), UNVERIFIED),
        (QUERY, format_fence("print(1)", "python") + format_fence(BOX, ""), UNVERIFIED),
        ("SELECT 1", format_fence("Binder Error: no", "text"), DIFFERENT),
        ("SELECT nope", format_fence("Binder Error: Referenced column …", "text"), VERIFIED),
        ("SELECT nope", format_fence("Parser Error: Referenced column", "text"), (0, 0, 1, 1)),
        (
            "SELECT a; SELECT b",
            format_fence('Binder Error: Referenced column "b"', ""),
            (1, 0, 0, 1),
        ),
        ("SELECT 1; SELECT 2", format_fence("1\n3", "text"), (1, 1, 0, 0)),
        ("SELECT 0 AS n; SELECT 1 AS n", format_table("n", "0"), DIFFERENT),
        (
            "SELECT 0 AS n; SELECT 1 AS n",
            format_table("n", "1") + format_table("a b", "x y"),
            VERIFIED,
        ),
        ("SELECT 0 AS n; SELECT 1 AS n", format_table("n", "1") * 2, (1, 1, 0, 0)),
    ],
)
def test_verdict(checker, sql, shown, expected):
    page = format_fence(sql) + shown
    assert checker.get_verdicts(page) == expected
    if not expected[1]:
        assert checker.update(page) == page


@pytest.mark.parametrize(
    ("sql", "value", "source"),
    [
        ("SELECT year(now())", "2020", "the clock"),
        ("SELECT random()", "0.5", "randomness"),
        ("CREATE TABLE t AS SELECT uuid() AS id; SELECT id FROM t", "0000", "randomness"),
        ("SELECT version()", "v0.1.0", "the machine"),
        ("SELECT database_size FROM pragma_database_size()", "2 bytes", "the machine"),
        ("SELECT TIMESTAMPTZ '2020-01-01 12:00:00+00'", "2020-01-01 04:00:00-08", "time zone"),
    ],
)
def test_volatile_result_is_unverified_with_its_reason(checker, sql, value, source):
    result = checker.check(format_fence(sql) + format_fence(value, "text"))
    [(line, reason)] = result.shown.unverified
    assert (line, source in reason, result.diagnostics) == (5, True, ())


def test_update_keeps_rounding_and_row_order_of_cells_that_are_current(checker):
    page = format_fence(GROUPS.replace("count(*)", "count(*) / 3"))
    shown = format_table("k n", "c 0.33", "b 9", "a 0.333")
    assert checker.update(page + shown) == page + shown.replace("9", str(2 / 3))


def test_update_adds_the_first_row_of_a_pipe_table_and_removes_the_last(checker):
    for count, old, new in (1, [], ["0"]), (0, ["0"], []):
        sql = format_fence(f"FROM range({count}) t(i)")
        assert checker.update(sql + format_table("i", *old)) == sql + format_table("i", *new)


def test_block_for_another_database_is_not_rewritten(checker):
    page = SQL + "Elsewhere:\n\n" + PIPE_TABLE.replace("42", "41") + "\nIn DuckDB:\n\n" + PIPE_TABLE
    assert checker.get_verdicts(page) == (1, 0, 1, 0)
    assert checker.update(falsified := falsify_last(page, "42", "43")) == falsified


FRAGMENTS = [
    "|",
    "│",
    "`",
    "*",
    "<b>",
    "{x}",
    "\\",
    "\n",
    ",",
    '"',
    " ",
    "a",
    "```",
    "日本",
    "&amp;",
]


@settings(max_examples=60)
@given(
    form=st.sampled_from(["box", "pipe table", "pipe table with code", "ASCII table", "CSV"]),
    value=st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join),
)
def test_update_writes_any_value_as_text_or_leaves_the_page_alone(checker, form, value):
    literal = quote_literal(value).replace("\n", "' || chr(10) || '")
    page = FORMS[form].replace("'wren'", literal, 1) + "\nThe end.\n"
    updated = checker.update(page)
    assert checker.get_verdicts(updated) == (DIFFERENT if updated == page else VERIFIED)
    assert updated.startswith(page[: page.index("n);")]) and updated.endswith("\n\nThe end.\n")


TABLE = format_fence("CREATE TABLE t AS SELECT 1 AS n;")
ONE, TWO = (format_fence("SELECT max(n) AS n FROM t;") + format_table("n", n) for n in "12")
ABORT = format_fence("BEGIN; SELECT 'x'::INT;")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (TABLE + format_fence("SELEC 1;") + format_fence(".tables") + ONE + TWO, (1, 1, 0, 1)),
        (
            TABLE + format_fence("/* never closed") + TWO,
            (0, 1, 0, 1),
        ),
        (format_fence("CREATE TABLE t AS FROM 'no.csv';") + ONE + TWO, (0, 0, 2, 1)),
        (format_fence("CREATE TABLE t (n INT;") + ONE + "# A\n\n" + TABLE + TWO, (0, 1, 1, 1)),
        (TABLE + format_fence(".read no.sql") + TWO + "# Later\n\n" + TWO, (0, 1, 1, 1)),
        (TABLE + format_fence("CALL nope();") + TWO + "# Later\n\n" + TWO, (0, 1, 1, 1)),
        (TABLE + format_fence("UPDATE t SET n = nope;") + TWO, (0, 0, 1, 1)),
        (TABLE + format_fence("COPY t FROM 'no.csv';") + TWO, (0, 0, 1, 1)),
        (
            TABLE + format_fence("COPY t FROM 'no.csv'; FROM t;") + format_table("n", "1") + TWO,
            (1, 1, 0, 1),
        ),
        (TABLE + "# Again\n\n" + TABLE.replace("1", "2") + TWO, VERIFIED),
        (TABLE + TABLE.replace("1", "2") + TWO, (1, 0, 0, 1)),
        (
            TABLE
            + "# A\n\n"
            + TABLE
            + format_fence('Catalog Error: Table with name "t" already exists!', ""),
            VERIFIED,
        ),
        (TABLE + ABORT + "# Later\n\n" + ONE + TWO, (1, 1, 0, 1)),
        (TABLE + ABORT + ONE + format_fence("ROLLBACK;"), (1, 0, 0, 1)),
        (TABLE + format_fence("BEGIN; UPDATE t SET n = 2; SELECT 'x'::INT;") + TWO, (0, 0, 1, 1)),
        ("<!-- fileslab: setup CREATE TABLE t AS\n\nSELECT 2 AS n -->\n\n" + TWO, VERIFIED),
        (TABLE + "<!-- fileslab: reset -->\n\n" + ONE, (0, 0, 1, 1)),
        (TABLE + "<!-- fileslab: reset -->\n\n" + TABLE.replace("1", "2") + TWO, VERIFIED),
        (format_fence("%%dql\nSELEC 1;", "{code-cell}"), (0, 0, 0, 1)),
        (format_fence(":tags: [raises-exception]\n%%sql\nSELEC 1;", "{code-cell}"), NO_RESULT),
        (format_fence("D is for duck\nE is for egg", "text"), NO_RESULT),
        (format_fence("SELECT D FROM (SELECT 1 AS D);") + format_fence("1", "text"), VERIFIED),
        (
            format_fence("SET default_order = 'DESC';")
            + "# Later\n\n"
            + format_fence("FROM range(2) t(i) ORDER BY i;")
            + format_table("i", "0", "1"),
            VERIFIED,
        ),
        (
            format_fence("CREATE TABLE t (n INT PRIMARY KEY); CREATE TABLE u (n INT REFERENCES t);")
            + "# Again\n\n"
            + TABLE
            + ONE,
            VERIFIED,
        ),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_failure_affects_only_its_dependents(checker, page, expected):
    assert checker.get_verdicts(page) == expected
