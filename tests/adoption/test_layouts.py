"""Courses with custom directory layouts for scripts, pages and data."""

import json
import subprocess
import sys

import pytest
from conftest import (
    build_environment,
    format_exercise,
    format_settings,
    get_diagnostics,
    get_results,
    parse_rows,
)

pytestmark = pytest.mark.windows

WEEKLY_SETTINGS = format_settings(
    'scripts = ["week*/*.sql"]', 'pages = ["*/*.md"]', 'workdir = "script"'
)
OUTPUT_BLOCK = "<!-- fileslab: output {} -->\n<!-- /fileslab -->\n"


@pytest.fixture
def weekly_course(directory):
    directory.write("pyproject.toml", WEEKLY_SETTINGS)
    for week in (1, 2, 10):
        directory.write(f"week{week}/t.csv", f"n,kind\n{week},a\n{week + 5},b\n")
        directory.write(f"week{week}/lab.sql", "--| name: least\nSELECT min(n) FROM 't.csv';\n")
        directory.write(
            f"week{week}/README.md", f"# Week {week}\n\n" + OUTPUT_BLOCK.format("lab#least")
        )
    directory("update")
    return directory


def test_same_named_scripts_have_separate_data_goldens_and_pages(weekly_course):
    for week in (1, 2, 10):
        assert parse_rows(weekly_course.read(f"week{week}/expected/lab.txt")) == [[str(week)]]
        assert parse_rows(weekly_course.read(f"week{week}/README.md")) == [[str(week)]]
    assert list(get_results(weekly_course))[:3] == [
        "week1/lab.sql",
        "week2/lab.sql",
        "week10/lab.sql",
    ]
    assert weekly_course("list").out.split("\n")[:3] == ["Week 1", "Week 2", "Week 10"]
    assert "Week 2" in weekly_course("read", "week2").out


def test_path_selects_one_same_named_script_and_appears_in_hint(weekly_course):
    for week in (1, 2):
        weekly_course.write(f"week{week}/t.csv", "n\n77\n")
    assert "fileslab update week2/lab.sql" in weekly_course("check", "week2", code=1).out
    weekly_course("update", "week2/lab.sql")
    weekly_course("check", "lab.sql", cwd="week2")
    assert "week1/lab.sql" in weekly_course("check", "lab", code=1).out


def test_script_can_read_only_its_directory_and_inputs(weekly_course):
    for path in ("data/all.csv", "week1/raw/x.csv", "week1/.env", "week1/node_modules/m/a.csv"):
        weekly_course.write(path, "n\n1\n")
    weekly_course.write("private.csv", "n\n1\n")
    weekly_course.write(
        "week1/lab.sql", "SELECT replace(file, '\\', '/') FROM glob('../**') ORDER BY 1;"
    )
    weekly_course("update", "week1/lab.sql", code=None)
    visible_paths = [
        row[0].removeprefix("../")
        for row in parse_rows(weekly_course.read("week1/expected/lab.txt"))
    ]
    script_directory_paths = ["week1/README.md", "week1/lab.sql", "week1/raw/x.csv", "week1/t.csv"]
    assert visible_paths == ["data/all.csv", *script_directory_paths]
    weekly_course.write("week1/lab.sql", "FROM '../private.csv';")
    assert 'add "private.csv" to inputs' in weekly_course("check", "week1/lab.sql", code=1).out
    weekly_course.write("week1/lab.sql", "FROM '../../../x.csv';")
    assert "Permission Error" in weekly_course("check", "week1/lab.sql", code=1).out


def test_run_copies_written_files_to_out_without_modifying_course(weekly_course):
    weekly_course.write(
        "week1/lab.sql", "COPY (SELECT 9) TO 't.csv'; COPY (SELECT 8) TO '../up.csv';"
    )
    before = weekly_course.read_files()
    weekly_course("run", "week1")
    assert set(weekly_course.read_files().items()) >= set(before.items())
    assert set(weekly_course.read_files()) - set(before) == {
        "out/t.csv",
        "out/up.csv",
        "out/.manifest.json",
    }


def test_directory_over_size_limit_suggests_inputs_setting(weekly_course):
    with (weekly_course.root / "week1" / "film.bin").open("wb") as file:
        file.truncate(201_000_000)
    report = weekly_course("check", code=2).out
    assert "week1 has over 200 MB" in report and "inputs = " in report
    assert "ok   week2/lab.sql" in report
    weekly_course.write("pyproject.toml", WEEKLY_SETTINGS + 'inputs = ["*.csv"]\n')
    weekly_course("check")


def test_answers_cannot_read_scripts_pages_goldens_answers_or_grading_data(directory):
    directory.write(
        "pyproject.toml", WEEKLY_SETTINGS.replace("week*/", "**/").replace("*/*.md", "*.md")
    )
    directory.write("t.csv", "n\n1\n2\n3\n")
    directory.write("grading/t.csv", "n\n4\n5\n6\n7\n")
    directory.write("lab.sql", format_exercise("1.1", "SELECT n FROM 't.csv' WHERE n >= 2"))
    directory.write("lab.bak", directory.read("lab.sql"))
    directory.write("README.md", "<!-- fileslab: exercise 1.1 -->\n<!-- /fileslab -->\n")
    directory.write("answers/1.1.sql", "SELECT parse_filename(file) FROM glob('**')")
    directory("update")
    assert list(get_results(directory)) == ["lab.sql", "README.md"]
    output = directory("grade", "1.1", code=1).out
    assert "t.csv" in output
    assert not any(
        name in output for name in ("lab.sql", "lab.bak", "lab.txt", "README", "│ 1.1.sql")
    )
    directory.write("answers/1.1.sql", "SELECT n FROM 't.csv' WHERE n IN (2, 3)")
    [result] = json.loads(directory("grade", "--json", code=1).out)["results"]
    assert list(result["counterexample"]["tables"]) == ["t.csv"]
    directory.write("answers/1.1.sql", "SELECT n FROM 't.csv' WHERE n > 1")
    directory("grade")
    directory("audit")
    directory.write("handed-in/a/1.1.txt", "SELECT 1")
    assert "every answer could read" in directory("grade", "--submissions", "handed-in", code=2).err


def test_missing_table_hint_suggests_valid_read_command(weekly_course):
    weekly_course.write("week1/pets.csv", "pet\ncat\n")
    weekly_course.write("week1/lab.sql", "CREATE TABLE pets AS FROM 'pets.csv';")
    weekly_course.write("week2/lab.sql", "FROM pets;")
    [diagnostic] = get_diagnostics(weekly_course, "week2/lab.sql", code=1)["week2/lab.sql"]
    assert diagnostic.endswith("\n.read ../week1/lab.sql") and "meant to fail" not in diagnostic
    weekly_course.write("week2/lab.sql", ".read ../week1/lab.sql\n--| name: least\nFROM pets;")
    weekly_course("update", "week2/lab.sql")
    assert parse_rows(weekly_course.read("week2/expected/lab.txt")) == [["cat"]]
    weekly_course.write("week2/pets.csv", "pet\ndog\n")
    assert "would mean week2/pets.csv" in weekly_course("check", "week2/lab.sql", code=2).out


def test_settings_define_course_root_above_nested_sql_directory(directory):
    directory.write("pyproject.toml", format_settings('scripts = ["*/sql/*.sql", "!drafts"]'))
    for name in ("a", "drafts"):
        directory.write(f"{name}/sql/q.sql", "SELECT 1;")
    directory("update", cwd="a")
    assert list(get_results(directory)) == ["a/sql/q.sql"]


def test_update_keeps_golden_of_excluded_script(weekly_course):
    weekly_course.edit("pyproject.toml", '"week*/*.sql"', '"week*/*.sql", "!week2/lab.sql"')
    assert "does not match it" in weekly_course("update", code=1).out
    assert "week2/expected/lab.txt" in weekly_course.read_files()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('scripts = ["../*.sql"]', "is not in the course"),
        ('scripts = "*.sql"', "must be a list"),
        ('scripts = ["nothing/*.sql"]', "No file matches scripts"),
        ('workdir = "here"', "no directory here"),
        ('source_url = "a b"', "must be a URL"),
        ('words.fr = { hints = "x" }', "Did you mean hint?"),
    ],
)
def test_invalid_setting_is_reported(directory, line, message):
    directory.write("pyproject.toml", format_settings(line))
    assert message in directory("check", code=2).err


def test_pytest_plugin_uses_configured_layout(weekly_course):
    weekly_course.write("week2/t.csv", "n\n77\n")
    command = [sys.executable, "-m", "pytest", "--fileslab", "-p", "no:cacheprovider"]
    process = subprocess.run(
        command,
        cwd=weekly_course.root,
        env=build_environment(),
        capture_output=True,
        encoding="utf-8",
    )
    assert "2 failed, 4 passed" in process.stdout


def test_review_writes_accepted_directives_then_golden(course):
    script = "\ufeffSELECT 'x'::INT;\r\nSELECT 1;\r\n  -- Wrong.\r\n  SELECT nope;\r\n"
    course.write("sql/a.sql", script.encode())
    assert "update --review" in course("update", code=1).out
    course("update", "--review", stdin="a\nr\n", code=1)
    partly_annotated = script.replace("\ufeff", "\ufeff--| error: Conversion Error\r\n")
    assert course.read_files() == {"sql/a.sql": partly_annotated.encode()}
    course("update", "--review", stdin="a\na\n")
    expected = partly_annotated.replace("  SELECT n", "  --| error: Binder Error\r\n  SELECT n")
    assert course.read("sql/a.sql") == expected
    course("check")


def test_review_suggests_no_directive_for_file_in_another_directory(course):
    course.write("sql/t.csv", "n\n1\n")
    course.write("sql/a.sql", "FROM 't.csv';\n")
    assert 'workdir = "script"' in course("update", "--review", stdin="a\n", code=1).out
    assert course.read("sql/a.sql") == "FROM 't.csv';\n"


def test_read_supports_diamond_dependencies(course):
    named_query = "--| name: all\nFROM raw.a;\n"
    course.write(
        "sql/1.sql", f"CREATE SCHEMA raw; CREATE TABLE raw.a AS SELECT 1;\n{named_query}.quit\n"
    )
    course.write("sql/2.sql", named_query)
    assert ".read sql/1.sql" in course("check", "2", code=1).out
    for number in (2, 3):
        course.write(f"sql/{number}.sql", f".read sql/1.sql\n{named_query}")
    course.write("sql/4.sql", ".read sql/2.sql\n.read sql/3.sql\nSELECT 4;\n")
    course("update")
    assert parse_rows(course.read("sql/expected/4.txt")) == [["1"], ["1"], ["1"], ["4"]]


def test_glob_matching_files_of_included_script_is_rejected(weekly_course):
    weekly_course.write("week1/lab.sql", "SELECT 1;")
    weekly_course.write("week1/more.csv", "n\n1\n")
    weekly_course.write("week2/lab.sql", ".read ../week1/lab.sql\nFROM '*.csv';")
    assert "would mean week1/more.csv" in weekly_course("check", "week2/lab.sql", code=2).out


def test_review_skips_statement_that_shares_a_line(course):
    course.write("sql/a.sql", "SELECT 1; SELECT bad;\nSELECT worse;\n")
    course("update", "--review", stdin="a\na\n", code=1)
    assert course.read("sql/a.sql").split("\n")[1] == "--| error: Binder Error"
