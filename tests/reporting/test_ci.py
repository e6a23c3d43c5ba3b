"""JSON, JUnit, and GitHub's annotations and job summary."""

import json
import re
import sys
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

SPECIAL_STRINGS = [
    "::error::x",
    "##[error]x",
    "```",
    "<!-- /fileslab -->",
    "]]><b>",
    "%0A",
    "[red]x[/]",
]
CONTROL_CHARACTERS = "\x1b[2J\r::error::y\n::error::z\x0b\x85\u2028"


def parse_workflow_commands(log):
    """Return the name, properties and message of each command that GitHub would run in `log`."""
    commands, resume_token = [], None
    for line in re.split(r"\r\n?|\n", log):
        if resume_token:
            resume_token = None if line.strip() == f"::{resume_token}::" else resume_token
        elif match := re.fullmatch(r"\s*::([\w-]+) ?(.*?)::(.*)", line):
            if match[1] == "stop-commands":
                resume_token = match[3]
                continue
            pairs = (pair.split("=", 1) for pair in match[2].split(",") if pair)
            commands.append(
                (match[1], {key: unquote(value) for key, value in pairs}, unquote(match[3]))
            )
        elif "##[" in line:
            commands.append(("legacy", {}, line))
    assert resume_token is None, "stop-commands has no matching resume token"
    return commands


@pytest.fixture
def github_environment(tmp_path):
    summary_path = tmp_path / "summary.md"
    return {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path)} | {
        "GITHUB_STEP_SUMMARY": str(summary_path)
    }


def read_summary(tmp_path):
    return (tmp_path / "summary.md").read_bytes().decode()


@pytest.fixture
def mixed_status_course(course):
    course.write("sql/01.sql", "SELECT 1;")
    course.write("sql/02, 100%.sql", "\n--| name: n\nSELECT\n  20 AS n;\n")
    course.write("sql/03.sql", "--| needs: network\nLOAD httpfs;")
    course.write("lessons/02.md", "\nIs <!-- fileslab: value 02, 100%#n --><!-- /fileslab -->")
    course("update")
    course.edit("sql/02, 100%.sql", "20", "21")
    return course


def test_json_and_junit_report_same_statuses(mixed_status_course, tmp_path):
    junit_path = tmp_path / "new" / "junit.xml"
    report = json.loads(mixed_status_course("check", "--json", "--junit", junit_path, code=1).out)
    statuses = {result["path"]: result["status"] for result in report["results"]}
    assert statuses == {
        "sql/01.sql": "passed",
        "sql/02, 100%.sql": "failed",
        "sql/03.sql": "skipped",
        "lessons/02.md": "failed",
    }
    assert (report["passed"], report["failed"], report["skipped"]) == (1, 2, 1)
    [diagnostic] = report["results"][1]["findings"]
    assert (diagnostic["line"], diagnostic["name"], diagnostic["fixable"]) == (3, "n", True)
    assert " 20 " in diagnostic["expected"] and " 21 " in diagnostic["got"]
    suite = ElementTree.parse(junit_path).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    # Jenkins's schema requires these attributes of a suite, and allows only these of a case.
    assert {"name", "tests", "failures", "errors"} <= suite.attrib.keys()
    assert all(case.attrib.keys() <= {"name", "time", "classname", "group"} for case in suite)
    tags = {"passed": [], "failed": ["failure"], "skipped": ["skipped"]}
    cases = {case.get("name"): [child.tag for child in case] for case in suite}
    assert cases == {path: tags[status] for path, status in statuses.items()}
    assert "expected 20, got 21" in suite.find("*/failure").text


def test_github_output_has_line_annotations_and_summary(
    mixed_status_course, github_environment, tmp_path
):
    assert parse_workflow_commands(mixed_status_course("check", code=1).text) == []
    (tmp_path / "summary.md").write_bytes(b"Earlier words\n")
    original_files = mixed_status_course.read_files()
    script_annotation, page_annotation, skip_annotation = parse_workflow_commands(
        mixed_status_course("check", code=1, cwd="sql", **github_environment).text
    )
    assert mixed_status_course.read_files() == original_files
    location = {"file": "course/sql/02, 100%.sql", "line": "3", "endLine": "4"}
    assert script_annotation[:2] == ("error", location | {"title": "n: 1 cell differs"})
    assert "expected 20, got 21\n" in script_annotation[2]
    assert (page_annotation[0], page_annotation[1]["file"], page_annotation[1]["line"]) == (
        "error",
        "course/lessons/02.md",
        "2",
    )
    assert (skip_annotation[0], skip_annotation[1]["file"]) == ("warning", "course/sql/03.sql")
    assert read_summary(tmp_path).startswith("Earlier words\n")
    for expected_text in "1 passed, 2 failed, 1 skipped", "expected 20, got 21", "sql/03.sql":
        assert expected_text in read_summary(tmp_path)


def test_special_strings_are_escaped_in_all_formats(course, github_environment, tmp_path):
    text = "\n".join(SPECIAL_STRINGS) + CONTROL_CHARACTERS
    rows = ", ".join(f"($${value}$$)" for value in SPECIAL_STRINGS)
    course.write("sql/01.sql", "SELECT 'old' AS v;")
    course.write("python/02.py", "print('old')")
    course("update")
    course.write("sql/01.sql", f"FROM (VALUES {rows}, (chr(27))) t(v);")
    course.write("python/02.py", f"print({text!a})")
    course.write("python/03.py", f"raise ValueError({text!a})")
    junit_path = tmp_path / "junit.xml"
    log = course("check", "--junit", junit_path, code=1, **github_environment).text
    failures = [failure.text for failure in ElementTree.parse(junit_path).iter("failure")]
    html = MarkdownIt().render(read_summary(tmp_path))
    assert html.count("<pre>") == 3 and "<b>" not in html and "<!--" not in html
    assert [name for name, _, _ in parse_workflow_commands(log)] == ["error"] * 3
    for report in log, failures[0], parse_workflow_commands(log)[0][2], read_summary(tmp_path):
        assert [value for value in SPECIAL_STRINGS if value not in report] == []
        assert "\x1b" not in report
    json_result = course("check", "--json", code=1, **github_environment)
    assert "##[error]x" in json.loads(json_result.out)["results"][0]["findings"][0]["got"]
    assert [name for name, _, _ in parse_workflow_commands(json_result.text)] == ["error"] * 3
    for command in ["run", "01", "02", "03"], ["update"]:
        assert parse_workflow_commands(course(*command, code=1, **github_environment).text) == []


def test_junit_is_well_formed_with_invalid_xml_characters(course, tmp_path):
    course.write("sql/01.sql", "SELECT error(chr(65534) || chr(65535) || chr(1) || '<&\"');")
    course("check", "--junit", tmp_path / "junit.xml", code=1)
    assert '<&"' in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


@pytest.mark.parametrize("command", ["check", "audit"])
def test_junit_overwrites_only_existing_junit_report(course, command):
    course.write("sql/01.sql", "SELECT 1;")
    course("update")
    original_files = course.read_files()
    assert "is not a JUnit report" in course(command, "--junit", "sql/01.sql", code=2).err
    assert course.read_files() == original_files
    for _ in range(2):
        course(command, "--junit", "report.xml")


def test_github_output_stays_within_limits(course, github_environment, tmp_path):
    """The limits are 10 errors per step, 4,096 characters per error and 1 MiB of summary."""
    course.write("sql/01.sql", "SELECT error(repeat('é ', 3000));\n" * 30)
    (tmp_path / "summary.md").write_bytes(b"\n" * (2**20 - 20_000))
    result = course("check", code=1, **github_environment)
    assert "sql/01.sql:30" in result.out
    commands = parse_workflow_commands(result.text)
    assert len(commands) == 10 and all(len(message) <= 4096 for _, _, message in commands)
    assert len(read_summary(tmp_path).encode()) <= 2**20
    assert "sql/01.sql:1" in read_summary(tmp_path)
    html = MarkdownIt().render(read_summary(tmp_path).strip())
    assert html.endswith("see the log.</p>\n")


def test_audit_supports_json_junit_and_annotations(course, github_environment, tmp_path):
    course.write("sql/01.sql", "\nSELECT random() AS r;")
    result = course(
        "audit", "--json", "--junit", tmp_path / "junit.xml", code=1, **github_environment
    )
    assert json.loads(result.out)["failed"] == 1
    assert "random" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text
    assert [properties["line"] for _, properties, _ in parse_workflow_commands(result.text)] == [
        "2"
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and POSIX modes")
def test_junit_preserves_symlink_and_mode_of_existing_report(course):
    course.write("sql/01.sql", "SELECT 1;")
    course("audit", "--junit", "private.xml")
    (course.root / "private.xml").chmod(0o600)
    (course.root / "link.xml").symlink_to("private.xml")
    course("check", "--junit", "link.xml", code=1)
    assert (course.root / "link.xml").is_symlink() and "has no golden" in course.read("private.xml")
    assert (course.root / "private.xml").stat().st_mode & 0o777 == 0o600
