"""Adopting pages as they are: the baseline, honest coverage, and a working directory."""

import json
from xml.etree import ElementTree

import pytest
from conftest import format_settings, get_diagnostics, get_results

TEMPLATE = "```sql\nSELECT <columns> FROM <table>;\n```\n\n"
RESULT = "```sql\nSELECT 6 * 7 AS n;\n```\n\n| n |\n|---|\n| 42 |\n\n"
FALSE_RESULT = RESULT.replace("42", "41")
CLOCK = "```sql\nSELECT now() AS t;\n```\n\n```text\n2020-01-01 00:00:00+00\n```\n\n"


def test_baseline_accepts_todays_failures_by_content_and_nothing_else(directory):
    directory.write("docs/a.md", TEMPLATE + RESULT)
    assert "fileslab update --baseline" in directory("check", "docs", code=1).out
    before = directory.read_files()
    directory("update", "--baseline", "docs")
    assert directory.read_files().keys() - before.keys() == {"fileslab-baseline.json"}
    directory.write("docs/a.md", "Moved down.\n\n" + RESULT + TEMPLATE)
    assert "1 known failure in the baseline" in directory("check", "docs").out
    directory("check", "a.md", cwd="docs")
    directory("audit", "docs")
    directory("check", "docs", "--no-skip", code=1)
    for page in TEMPLATE * 2, TEMPLATE.replace("<table>", "<view>"), TEMPLATE + FALSE_RESULT:
        directory.write("docs/a.md", page)
        assert len(get_diagnostics(directory, "docs", code=1)["docs/a.md"]) == 1
    directory("update", "--baseline", "docs", code=1)
    directory("check", "docs", code=1)
    assert directory.read("docs/a.md") == TEMPLATE + FALSE_RESULT


def test_baseline_keeps_other_pages_and_drops_what_is_fixed(directory):
    for name in "abc":
        directory.write(f"{name}.md", TEMPLATE)
    directory("update", "--baseline", ".")
    directory.write("a.md", RESULT)
    (directory.root / "c.md").unlink()
    directory("update", "--baseline", "a.md")
    assert list(json.loads(directory.read("fileslab-baseline.json"))["pages"]) == ["b.md"]
    directory.write("fileslab-baseline.json", "<<<<<<< HEAD")
    assert "not a valid baseline" in directory("update", "--baseline", ".", code=2).text
    assert directory.read("fileslab-baseline.json") == "<<<<<<< HEAD"


def test_every_report_counts_unverified_results_with_reasons(directory, tmp_path):
    directory.write("a.md", RESULT + CLOCK)
    summary, reason = tmp_path / "summary.md", "it depends on the clock"
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    report = directory("check", "a.md", "--junit", "report.xml", **variables).out
    assert "ok   a.md" not in report
    junit = ElementTree.parse(directory.root / "report.xml").findtext(".//system-out")
    for text in report, junit, summary.read_text(encoding="utf-8"):
        assert "1 verified, 0 different, 1 unverified" in text and reason in text
    expected = {"verified": 1, "unverified": [{"line": 13, "reason": reason}]}
    assert get_results(directory, "a.md")["a.md"]["shown"] == expected
    directory("check", "a.md", "--no-skip", code=1)


def test_slow_statement_costs_no_other_result(directory):
    endless = "```sql\nSELECT max(hash(range)) FROM range(10000000000000);\n```\n\n"
    directory.write("a.md", RESULT + endless + "```text\n0\n```\n\n" + FALSE_RESULT)
    result = get_results(directory, "a.md", "--timeout", "2")["a.md"]
    assert [finding["notes"][0] for finding in result["findings"]] == [
        "stopped after 2 s",
        "1 cell differs",
    ]
    assert (result["shown"]["verified"], len(result["shown"]["unverified"])) == (1, 1)


def test_many_pages_are_grouped_by_cause_with_false_results_first(directory):
    for index in range(12):
        directory.write(
            f"{index}.md", f"```sql\nFROM table_{index};\n```\n\n" + CLOCK * (index < 2)
        )
    directory.write("z.md", FALSE_RESULT)
    report = directory("check", ".", code=1).out
    expected = ["False results (1)", "z.md:5", "12 × Catalog Error", "2 × it depends on the clock"]
    positions = list(map(report.index, expected))
    assert positions == sorted(positions)


def test_pages_without_markers_are_counted_with_the_next_step(course):
    course.write("sql/1.sql", "SELECT 1;")
    course.write("lessons/prose.md", "# Only prose\n")
    course.write("lessons/results.md", FALSE_RESULT)
    course("update")
    report = course("check").out
    assert "2 pages with no marker" in report and "add it to scripts" in report
    assert "skip lessons/results.md  1 shown result unverified" in report


def test_failed_post_is_not_told_that_it_has_no_sql(directory):
    directory.write("a.md", "```sql\nCREATE TABLE t AS FROM nowhere;\n```\n")
    assert "no sql fence" not in directory("check", "a.md", code=1).out


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("setup", "has no SQL"),
        ("reset now", "takes no argument"),
        ("setup FROM t\n", "does not end"),
    ],
)
def test_malformed_script_marker_is_an_error(directory, marker, message):
    directory.write("a.md", f"{RESULT}<!-- fileslab: {marker}{'' if '\n' in marker else ' -->'}\n")
    report = directory("check", "a.md", code=2).out
    assert "a.md:9" in report and message in report


def test_exercise_and_run_use_setup_and_reset(course):
    course.write("pyproject.toml", format_settings('scripts = ["1.md"]'))
    course.write(
        "1.md",
        "<!-- fileslab: setup CREATE TABLE t AS SELECT 1 AS a -->\n\n<!-- fileslab: reset -->\n\n"
        "<!-- fileslab: setup CREATE TABLE t AS FROM range(9) r(n) -->\n\n"
        "```sql\n.tables\n--| exercise: 1.1\n--| task: Sum.\nSELECT sum(n) FROM t;\n```\n",
    )
    course.write("answers/1.1.sql", "SELECT sum(n) FROM t")
    course("grade")
    assert "empty again" in course("run", "1").out


def test_workdir_serves_scripts_and_pages_in_several_languages(directory):
    settings = ['scripts = ["code/x/sql/*.sql", "src/post.md"]', 'pages = ["src/**/*.md"]']
    directory.write("pyproject.toml", format_settings(*settings))
    directory.write("code/x/data/t.csv", "n\n42\n")
    directory.write("code/x/sql/01.sql", "--| name: all\nFROM 'data/t.csv';")
    directory.write("src/post.md", RESULT.replace("SELECT 6 * 7 AS n", "FROM 'data/t.csv'"))
    for language in "en", "fr":
        directory.write(
            f"src/{language}/a.md", "<!-- fileslab: output 01#all -->\n<!-- /fileslab -->\n"
        )
    assert 'workdir = "code/x"' in directory("update", code=1).out
    directory.write("pyproject.toml", format_settings(*settings, 'workdir = "code/x"'))
    directory("update")
    directory("check", "--no-skip")
    assert "42" in directory.read("src/fr/a.md")
    directory.edit("code/x/data/t.csv", "42", "43")
    assert len(list(filter(None, get_diagnostics(directory, code=1).values()))) == 4
    directory.write("pyproject.toml", format_settings(*settings, 'workdir = "code/y"'))
    assert "no directory code/y" in directory("check", code=2).text
