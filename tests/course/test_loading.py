"""Directives, dot commands, selection, settings, `run`, Python cells and skips."""

import json
import re

import pytest
from conftest import get_diagnostics, parse_rows

INVALID_SCRIPTS = [
    ("sql", "--| nmae: a\nSELECT 1", 1, "Did you mean name?"),
    ("sql", "--| Mask: a\nSELECT 1 a", 1, "Did you mean mask?"),
    ("sql", "--| name:\nSELECT 1", 1, "name has no value"),
    ("sql", "--| name: two words\nSELECT 1", 1, "name can't be"),
    ("sql", "--| order: asc\nSELECT 1", 1, "order: any"),
    ("sql", "--| tolerance: 1\nSELECT 1", 1, "tolerance can't be"),
    ("sql", "--| tolerance: -1e-6\nSELECT 1", 1, "tolerance can't be"),
    ("sql", "--| tolerance: nan\nSELECT 1", 1, "tolerance can't be"),
    ("sql", "--| audit: ignore\nSELECT 1", 1, "audit can't be"),
    ("sql", "--| needs: a.b\nSELECT 1", 1, "needs can't be"),
    ("sql", "--| hint: a\nSELECT 1", 1, "hint without an exercise"),
    ("sql", "--| name: a\n--| name: b\nSELECT 1", 2, "duplicate directive name"),
    ("sql", "--| name: a\nSELECT 1;\n--| name: a\nSELECT 2", 4, "already used"),
    ("sql", "SELECT 1;\n--| name: a\n", 2, "no statement below it"),
    ("sql", "SELECT 1\n--| name: a\nSELECT 2", 2, "; missing"),
    ("sql", "SELECT 1; --| name: a\nSELECT 2", 1, "not above a statement"),
    ("sql", "--| name: a\n.timer on\nSELECT 1", 1, "no statement below it"),
    ("sql", "--| mask: a\n.print a", 1, "only to SQL"),
    ("sql", "SELECT 1;\n/* open\nSELECT 2;", 2, "never closed"),
    ("sql", "\n.read sql/lib/absent.sql", 2, "no file sql/lib/absent.sql"),
    ("sql", ".read", 1, "no file"),
    ("sql", ".read ../outside.sql", 1, "no file"),
    *[
        ("sql", f"SELECT 1;\n  {name} x", 2, f"{name} is not allowed")
        for name in (".shell", ".system", ".sh", ".output", ".once", ".open", ".cd", ".import")
    ],
    ("python", "# %%\n#| mask: a\nprint(1)", 2, "only to SQL"),
    ("python", "# %%\nprint(1)\n#| name: a\nprint(2)", 3, "# %% missing"),
    ("python", "# %%\n#| eror: KeyError\nprint(1)", 2, "Did you mean error?"),
]


def test_invalid_script_is_rejected_with_line_and_message(course):
    course.write("../outside.sql", "SELECT 1")
    expected = {}
    for index, (directory, script, line, message) in enumerate(INVALID_SCRIPTS):
        path = f"{directory}/{index}.{'sql' if directory == 'sql' else 'py'}"
        course.write(path, script)
        expected[path] = line, message
    diagnostics = get_diagnostics(course, code=2)
    for path, (line, message) in expected.items():
        [diagnostic] = diagnostics[path]
        assert diagnostic.startswith(f"{path}:{line} ")
        assert message in diagnostic


def test_text_resembling_directive_or_dot_command_is_ignored(course):
    course.write(
        "sql/01.sql",
        """
        -- maks: a
        --| a | table |
        /*
        --| maks: a
        .shell x
        */
        SELECT '
        --| maks: a
        .shell x' AS text,
        .5::DOUBLE AS half, t
        .n FROM (SELECT 1 n) t;
        """,
    )
    assert parse_rows(course("run", "01").out) == [[r"e'\n--| maks: a\n.shell x'", "0.5", "1"]]


def test_directive_with_space_inserted_by_formatter_is_parsed(course):
    course.write(
        "sql/01.sql",
        "-- | name: x\n-- | mask: a\n-- | note: a table\n-- | order: a table |\nSELECT 1 AS a;",
    )
    course.write("python/02.py", "# %%\n# | name: y\nprint(1)")
    course("update")
    assert "== result x" in (golden := course.read("sql/expected/01.txt")) and "<masked>" in golden
    assert "== text y" in course.read("python/expected/02.txt")


@pytest.mark.parametrize("other_path", ["sql/Intro.sql", "sql/intro.SQL"])
def test_script_names_differing_only_in_case_are_reported(course, other_path):
    course.write("sql/intro.sql", "SELECT 1")
    if (course.root / other_path).exists():
        pytest.skip("this file system can't hold both")
    course.write(other_path, "SELECT 2")
    before = course.read_files()
    assert course("update", code=1).out.count("only in letter case") == 2
    assert course.read_files() == before


def test_directives_control_golden_content(course):
    course.write(
        "sql/01.sql",
        """
        --| name: two-masks
        -- A comment may stand between them.
        --| mask: "a, b", C

        --| mask: d
        SELECT 1 AS "a, b", 2 AS c, NULL AS d, 4 AS e;
        --| error: Binder Error
        SELECT nothing;
        --| error: Invalid Input Error: the part
        SELECT error('all of it, with the part that counts');
        """,
    )
    course("update")
    golden = course.read("sql/expected/01.txt")
    assert "== result two-masks\n" in golden
    assert parse_rows(golden) == [["<masked>", "<masked>", "NULL", "4"]]
    assert 'Binder Error: Referenced column "nothing"' in golden
    assert "LINE" not in golden
    course.edit("sql/01.sql", "all of it", "other words")
    course("check")


def test_dot_commands(course):
    course.write("sql/lib/a.sql", "SELECT 'a';\n.read sql/lib/b.sql\n")
    course.write("sql/lib/b.sql", "SELECT 'b'")
    course.write("sql/lib/with space.sql", "SELECT 'c';\n.exit\nSELECT 'never';")
    course.write("sql/lib/broken.sql", "\nSELECT nothing")
    display_commands = ".timer on\n.mode csv\n.maxrows 1\n.bail on\n.nullvalue x\n.headers off\n"
    course.write(
        "sql/01.sql", f"{display_commands}.print it's 'a  b'\nSELECT NULL FROM range(2);\n.quit\nx"
    )
    included_paths = [
        "sql/lib/a.sql",
        "./sql/lib/b.sql",
        "'sql/lib/with space.sql'",
        "sql/lib/a.sql",
    ]
    course.write("sql/02.sql", "".join(f".read {path}\n" for path in included_paths))
    course("update", cwd="sql/lib")
    assert [path for path in sorted(course.read_files()) if "expected" in path] == [
        "sql/expected/01.txt",
        "sql/expected/02.txt",
    ]
    assert parse_rows(course.read("sql/expected/01.txt")) == [["NULL"], ["NULL"]]
    assert "== text\nit's a  b\n" in course.read("sql/expected/01.txt")
    assert parse_rows(course.read("sql/expected/02.txt")) == [[letter] for letter in "abbcab"]
    course.write("sql/02.sql", ".read sql/lib/broken.sql")
    assert "sql/lib/broken.sql:2  failed" in course("check", "02", code=1).out


def test_statements_execute_once_without_runner_side_effects(course):
    steps = [
        ("CREATE TABLE t (a INT); INSERT INTO t VALUES (1) RETURNING a", [["1"]]),
        ("INSERT INTO t VALUES (2) RETURNING a::VARIANT", [["2 (INT32)"]]),
        ("PREPARE add AS INSERT INTO t VALUES (3) RETURNING a; EXECUTE add", [["3"]]),
        ("WITH s AS (SELECT 4) INSERT INTO t FROM s; SELECT list(a) FROM t", [["[1, 2, 3, 4]"]]),
        ("CALL range(1); SHOW TABLES", [["0"], ["t"]]),
        ("SELECT count(*) FROM duckdb_views() WHERE NOT internal", [["0"]]),
        ("CREATE SEQUENCE s; CREATE MACRO n() AS nextval('s'); SELECT n()", [["1"]]),
        ("SELECT n()::VARIANT; SELECT currval('s')", [["2 (INT64)"], ["2"]]),
        ("BEGIN; DELETE FROM t; SELECT 1 a, 2 a; ROLLBACK", [["1", "2"]]),
        ("SELECT count(*) FROM t", [["4"]]),
        ("SELECT 'fileslab_rows'", [["fileslab_rows"]]),
    ]
    course.write("sql/01.sql", ";\n".join(sql for sql, _ in steps))
    assert parse_rows(course("run", "01").out) == [row for _, result in steps for row in result]

    long_script = "CREATE SEQUENCE s; CREATE TABLE t (a INT); SELECT nextval('s') FROM range(1500);"
    long_script += (
        "INSERT INTO t FROM range(1500) RETURNING a; SELECT currval('s'), count(*) FROM t"
    )
    course.write("sql/02.sql", long_script)
    course("update", "02")
    assert parse_rows(course.read("sql/expected/02.txt"))[-1] == ["1500", "1500"]


def test_seeded_random_sequence_matches_duckdb(course):
    queries = ["random()", "random()::VARIANT", "random() FROM range(1500)"]
    row_counts = [1, 1, 1500]
    for index, (query, row_count) in enumerate(zip(queries, row_counts, strict=True)):
        create_sql = f"CREATE TABLE t AS SELECT random() FROM range({row_count})"
        for name, statement in (
            (f"{index}-shown", f"SELECT {query}"),
            (f"{index}-stored", create_sql),
        ):
            course.write(f"sql/{name}.sql", f"SELECT setseed(0.5); {statement}; SELECT random()")
    course("update")
    last_rows = {
        name: [
            parse_rows(course.read(f"sql/expected/{index}-{name}.txt"))[-1]
            for index in range(len(row_counts))
        ]
        for name in ("shown", "stored")
    }
    assert last_rows["shown"] == last_rows["stored"]


def test_scripts_are_selected_by_number_stem_or_path(course):
    paths = ["sql/04-a.sql", "sql/04-b.sql", "python/04-c.py", "sql/040-d.sql", "sql/14-e.sql"]
    for path in [*paths, "sql/.hidden.sql", "sql/lib/04-f.sql", "sql/04-g.sql~"]:
        course.write(path, "")

    def get_selected_paths(*names, cwd="."):
        report = json.loads(course("check", "--json", *names, code=1, cwd=cwd).out)
        return [result["path"] for result in report["results"]]

    assert get_selected_paths() == paths
    assert get_selected_paths("04") == get_selected_paths("4", "04-a") == paths[:3]
    assert get_selected_paths("14-e", "sql/04-b.sql", course.root / paths[0]) == [
        *paths[:2],
        paths[4],
    ]
    assert get_selected_paths("../../python/04-c.py", cwd="sql/lib") == [paths[2]]
    assert "Did you mean 14-e?" in course("check", "14-ee", code=2).err
    assert "no course here" in course("check", cwd="..", code=2).err


def test_inputs_and_mask_settings_are_applied(course):
    course.write(
        "pyproject.toml", '[tool.fileslab]\ninputs = ["raw/2026", "more"]\nmask = ["elapsed"]'
    )
    for path in ("raw/2026/a.csv", "raw/b.csv", "more/c.csv", "more/grading/c.csv", "data/d.csv"):
        course.write(path, "n\n1\n")
    course.write(
        "sql/01.sql",
        "SELECT ltrim(file, './') FROM glob('*/**') ORDER BY 1; SELECT 5 AS elapsed, 6 AS other",
    )
    course("update")
    rows = parse_rows(course.read("sql/expected/01.txt"))
    assert rows == [["more/c.csv"], ["raw/2026/a.csv"], ["<masked>", "6"]]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("timeot = 5", "Did you mean timeout?"),
        ("timeout = true", "timeout must be a number"),
        ("memory_mb = 0", "memory_mb must be a number"),
        ('mask = "a"', "mask must be a list"),
        ('inputs = ["../course"]', "can't be an input"),
        ('inputs = ["absent"]', "no file or directory matches absent"),
        ("timeout =", "not valid TOML"),
    ],
)
def test_invalid_setting_is_an_error(course, line, expected_message):
    course.write("sql/01.sql", "SELECT 1")
    course.write("pyproject.toml", f"[tool.fileslab]\n{line}\n")
    stderr = course("update", code=2).err
    assert "pyproject.toml" in stderr
    assert expected_message in stderr


def test_run_prints_comments_statements_and_unmasked_values_but_no_solution(course):
    course.write(
        "sql/01.sql",
        """
        -- First, a size.
        --| mask: size
        SELECT 6 * 7 AS size;
        --| error: Conversion Error
        SELECT 'x'::INT;
        COPY (SELECT 1 AS n) TO 'out/a.csv';
        --| exercise: 1.1
        --| task: Write the secret.
        COPY (SELECT 'hush') TO 'out/solution.csv';
        """,
    )
    output = course("run", "01").out
    parts = ["-- First, a size.", "SELECT 6 * 7", "42 │", "Conversion Error", "Write the secret."]
    assert re.search(".*".join(map(re.escape, parts)), output, re.DOTALL)
    assert "hush" not in output
    assert "out/a.csv" in output.splitlines()[-2]
    assert set(course.read_files()) == {"sql/01.sql", "out/a.csv", "out/.manifest.json"}
    assert course.read("out/a.csv") == "n\n1\n"
    assert "needs a terminal" in course("run", "01", "--step", code=2).err

    course.write("sql/01.sql", "SELECT nothing; SELECT 6 * 7")
    output = course("run", "01", code=1).out
    assert "--| error: Binder Error" in output
    assert parse_rows(output) == [["42"]]


def test_python_cells_share_namespace_and_record_stdout(course):
    course.write("data/a.txt", "é")
    course.write(
        "python/01.py",
        """
        import os, subprocess, sys
        # %% A title
        #| name: listing
        text = open("data/a.txt").read()
        print(sorted(os.listdir()), text, __name__)
        print("noise", file=sys.stderr)
        # %%
        #| error: KeyError
        print("before")
        {}[text]
        # %%
        #| error: ValueError: invalid literal
        int(text)
        # %%
        subprocess.run([sys.executable, "-c", "print('child')"])
        """,
    )
    course("update")
    assert course.read("python/expected/01.txt").split("\n\n")[1:] == [
        "== text listing\n['data', 'out'] é __main__",
        "== error\nbefore\nKeyError: 'é'",
        "== error\nValueError: … invalid literal …",
        "== text\nchild\n",
    ]
    course("check")
    course.write("data/a.txt", "è")
    assert len(get_diagnostics(course, code=1)["python/01.py"]) == 2


def test_failing_python_cell_is_reported_and_gets_no_golden(course):
    cells = {
        "1 / 0": "#| error: ZeroDivisionError",
        "def (": "SyntaxError",
        "input()": "EOFError",
        "raise SystemExit(3)": "SystemExit",
        "import os; os._exit(0)": "Python ended inside this cell",
        "while True: print('x' * 999)": "printed more than the limit",
    }
    for index, code in enumerate(cells):
        course.write(f"python/{index}.py", f"print(1)\n# %%\n{code}\n# %%\nprint(2)")
    course("update", code=1)
    assert not (course.root / "python/expected").exists()
    for (path, [diagnostic]), message in zip(
        get_diagnostics(course, code=1).items(), cells.values(), strict=True
    ):
        assert diagnostic.startswith(f"{path}:3 ")
        assert message in diagnostic


def test_skipped_script_is_reported_and_not_counted_as_passed(course):
    course.write("sql/01.sql", "--| needs: json\nSELECT 1")
    course.write("sql/02.sql", "LOAD httpfs;\n--| needs: network\n")
    course.write("python/03.py", "#| needs: json, an_absent_package\nprint(1)")
    assert "2 skipped" in course("update").out
    assert [path for path in course.read_files() if "expected" in path] == ["sql/expected/01.txt"]
    report = course("check").out
    assert re.search(r"skip sql/02.sql .*--online", report)
    assert re.search(r"skip python/03.py .*pip install an_absent_package\n", report)
    assert report.endswith("1 passed, 0 failed, 2 skipped\n")
    course("check", "--no-skip", code=1)
    course("check", "02", "03", code=1)
