"""`audit` validates each exercise. `check` runs its solution and requires a task."""

import json
import re

import pytest
from conftest import format_exercise

SETUP = "CREATE TABLE runs AS FROM 'data/runs.csv';\n"
UNSOUND_EXERCISES = {
    "nondeterministic": (
        format_exercise("3.1", "--| audit: ignore, meant\nSELECT uuid() AS u"),
        "own grading",
    ),
    "no-result": (format_exercise("4.1", "COPY runs TO 'out/runs.csv'"), "no result"),
    "no-op": (
        format_exercise("5.1", "--| verify: FROM runs\nCREATE TABLE t (a INT)"),
        "does nothing",
    ),
    "no-rows": (format_exercise("6.1", "FROM runs WHERE id > 9"), "an empty result solves it"),
    "grading-data": (format_exercise("7.1", "SELECT only_here FROM 'data/x.csv'"), "grading data"),
}


def test_audit_reports_each_unsound_exercise(course):
    course.write("data/runs.csv", "id\n1\n2\n3\n")
    course.write("data/x.csv", "only_here\n1\n2\n")
    course.write("data/grading/x.csv", "other\n1\n")
    for name, (script, _) in (
        UNSOUND_EXERCISES | {"sound": (format_exercise("8.1", "FROM runs"), "")}
    ).items():
        course.write(f"sql/{name}.sql", SETUP + script)
    assert "fileslab audit" in course("update", code=1).out
    report = course("audit", code=1).out
    for name, (_, expected_fragment) in UNSOUND_EXERCISES.items():
        assert re.search(rf"sql/{name}\.sql:\d+.*{expected_fragment}", report), f"{name}\n{report}"
    assert "ok   sql/sound.sql  1 output, 1 sound exercise" in report


def test_audit_counts_mutants_and_lists_those_that_pass(course):
    solution = "SELECT max(id) FROM runs WHERE id >= 2 AND id IS NOT NULL"
    course.write("data/runs.csv", "id\n1\n2\n3\n")
    course.write("sql/1.sql", SETUP + format_exercise("1.1", solution))
    report = course("audit").out
    [counts] = re.findall(r"1\.1: (\d) mutants: (\d) refused, (\d) fragile, (\d) missed", report)
    total, refused, fragile, missed = map(int, counts)
    assert total == refused + fragile + missed and refused >= 2
    assert report.count("- missed, line ") == missed >= 1
    [score] = json.loads(course("audit", "--json").out)["results"][0]["mutants"]
    assert (score["exercise"], score["refused"], score["missed"]) == ("1.1", refused, missed)
    assert all(f"line {item['line']}: {item['edit']}" in report for item in score["survivors"])


def test_check_reports_missing_task_and_duplicate_id(course):
    course.write("sql/1.sql", "--| exercise: 1.1\n--| hint: Think.\nSELECT 1;")
    course.write("sql/2.sql", format_exercise("1.1", "SELECT 1"))
    report = course("check", code=2).out
    assert "it has no task" in report and "1.1 is already used at sql/1.sql:3" in report


ITEMS_SETUP = "CREATE TABLE items AS FROM 'data/items.csv';\n"
EXPENSIVE_ITEMS = "SELECT id FROM items WHERE price >= 20"
SNACK_RULE = (
    "--| rule: Only snacks cost under 10.\nFROM items WHERE price < {} AND kind <> 'snack';\n"
)
DIRECTIVE_CASES = {
    "valid": (
        SNACK_RULE.format(10)
        + format_exercise(
            "1.1",
            f"""--| accept: price >= 20 ==> NOT price < 20
            --| accept: FROM items SELECT id WHERE 20 <= price
            --| reject: >= ==> >
            --| because: Twenty counts.
            --| reject: SELECT 3
            {EXPENSIVE_ITEMS}""",
        ),
        None,
    ),
    "bad-accept": (
        format_exercise("2.1", f"--| accept: >= ==> >\n{EXPENSIVE_ITEMS}"),
        "accepted answer is refused",
    ),
    "bad-reject": (
        format_exercise("3.1", f"--| reject: >= 20 ==> > 19\n{EXPENSIVE_ITEMS}"),
        "rejected answer passes",
    ),
    "typo": (
        format_exercise("4.1", f"--| reject: price ==> prise\n{EXPENSIVE_ITEMS}"),
        "does not run",
    ),
    "shadowed-reason": (
        format_exercise(
            "5.1",
            "--| reject: >= ==> >\n--| because: One.\n"
            f"--| reject: >= 20 ==> >= 21\n--| because: Two.\n{EXPENSIVE_ITEMS}",
        ),
        "its reason is never shown",
    ),
    "bad-rule": (SNACK_RULE.format(40), "the data breaks this rule"),
    "grading-data-rule": (
        SNACK_RULE.format(12) + format_exercise("6.1", EXPENSIVE_ITEMS),
        "the grading data breaks this rule",
    ),
    "no-query": ("--| rule: True.\nCREATE TABLE t (a INT);", "no query"),
    "constant": (format_exercise("7.1", "SELECT 6 * 7"), "a constant solves it"),
    "ignored": (format_exercise("8.1", "--| audit: ignore, arithmetic\nSELECT 6 * 7"), None),
    "dml": (format_exercise("9.1", "DELETE FROM items WHERE price < 20"), None),
}


def test_audit_validates_rule_accept_and_reject_directives(course):
    items_csv = "id,kind,price\n1,snack,4\n2,book,15\n3,book,32\n4,lamp,48\n"
    course.write("data/items.csv", items_csv)
    course.write("data/grading/items.csv", items_csv + "5,book,11\n")
    for name, (script, _) in DIRECTIVE_CASES.items():
        course.write(f"sql/{name}.sql", ITEMS_SETUP + re.sub(r"\n +", "\n", script))
    course("update")
    report = course("audit", code=1).out
    for name, (_, expected_fragment) in DIRECTIVE_CASES.items():
        pattern = (
            rf"sql/{name}\.sql:\d+.*{expected_fragment}"
            if expected_fragment
            else rf"ok   sql/{name}\.sql"
        )
        assert re.search(pattern, report), f"{name}\n{report}"


@pytest.mark.parametrize(
    ("directives", "expected_fragment"),
    [
        ("--| reject: cost ==> price", "does not have 'cost'"),
        ("--| reject: i ==> j", "times"),
        ("--| because: Why.", "because without a reject"),
        ("--| accept: SELECT 1\n--| because: Why.", "because without a reject"),
        ("--| rule: True.", "a rule can't be a solution"),
        ("--| types: loose", "types: exact"),
    ],
)
def test_invalid_directive_is_an_error(course, directives, expected_fragment):
    course.write("sql/1.sql", format_exercise("1.1", f"{directives}\n{EXPENSIVE_ITEMS}"))
    assert expected_fragment in course("check", code=2).out


def test_solution_golden_accepts_tied_rows_in_any_order(course):
    course.write("data/items.csv", "id,price\n11,5\n22,5\n33,9\n")
    solution = "--| name: sorted\n--| task: By price.\nSELECT id FROM items ORDER BY price"
    course.write("sql/1.sql", f"{ITEMS_SETUP}--| exercise: 1.1\n{solution};")
    course.write("lessons/1.md", "<!-- fileslab: output 1#sorted -->\n<!-- /fileslab -->\n")
    course("update")
    course("audit")

    def swap_ids(first_id, second_id):
        """Swap `first_id` and `second_id` in the golden and on the page."""
        for path in ("sql/expected/1.txt", "lessons/1.md"):
            for old, new in (
                (f" {first_id} │", "@"),
                (f" {second_id} │", f" {first_id} │"),
                ("@", f" {second_id} │"),
            ):
                course.edit(path, old, new)

    swap_ids(11, 22)
    course("check")
    swap_ids(11, 33)
    course("check", code=1)
