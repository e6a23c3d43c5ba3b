"""Grading of Python exercises."""

import json
from importlib.util import find_spec

import pytest
from conftest import format_settings

SALES_CSV = "item,cents\ntea,350\nscone,280\ntea,360\njam,\ncake,500\n"
GRADING_SALES_CSV = "item,cents\nscone,280\ntea,300\ncake,100\ntea,20\n"
SETUP = """\
# %%
import duckdb

con = duckdb.connect()
con.execute("CREATE TABLE sales AS FROM 'data/sales.csv'")
print("ready")
"""
TOTALS_SQL = "SELECT item, sum(cents) AS cents FROM sales GROUP BY item ORDER BY item"
TOTALS_RELATION = f'con.sql("{TOTALS_SQL}")'
PRINT_EXPENSIVE_COUNT = (
    "print(con.sql('SELECT count(*) FROM sales WHERE cents >= 300').fetchall()[0][0], 'dear')"
)
TASK_WITH_COLUMN_NAMES = "#| task: Give each `item` and its `cents`.\n"
VERIFY_DOUBLE = "#| verify: double(con.sql('SELECT sum(cents) FROM sales').fetchall()[0][0])\n"
REJECT_DIRECTIVE = "#| reject: >= ==> >\n#| because: 300 itself is dear.\n"

# Case name -> (solution, answer, expected reason code or message fragment).
CASES = {
    "a list for a relation": (TOTALS_RELATION, f"{TOTALS_RELATION}.fetchall()", "solved"),
    "a cursor": (TOTALS_RELATION, f'con.execute("{TOTALS_SQL}")', "solved"),
    "printed, after other prints": (
        TOTALS_RELATION,
        f"print(1)\nprint({TOTALS_RELATION}.fetchall())",
        "solved",
    ),
    "a dict": (TOTALS_RELATION, f"dict({TOTALS_RELATION}.fetchall())", "solved"),
    "dicts with reversed columns": (
        TASK_WITH_COLUMN_NAMES + TOTALS_RELATION,
        f"[dict(cents=c and float(c), item=i) for i, c in {TOTALS_RELATION}.fetchall()]",
        "solved",
    ),
    "missing required alias": (
        TASK_WITH_COLUMN_NAMES + TOTALS_RELATION,
        TOTALS_RELATION.replace("AS cents", "AS total"),
        "columns",
    ),
    "another order": (TOTALS_RELATION, f"{TOTALS_RELATION}.fetchall()[::-1]", "order"),
    "any order": (
        f"#| order: any\n{TOTALS_RELATION}",
        f"{TOTALS_RELATION}.fetchall()[::-1]",
        "solved",
    ),
    "0 for NULL": (
        TOTALS_RELATION,
        f"[(i, c or 0) for i, c in {TOTALS_RELATION}.fetchall()]",
        "0 where NULL",
    ),
    "no expression": (TOTALS_RELATION, f"rows = {TOTALS_RELATION}", "End it with an expression"),
    "hard-coded result": (PRINT_EXPENSIVE_COUNT, "print('3 dear  \\n')", "grading_data"),
    "a known mistake": (
        REJECT_DIRECTIVE + PRINT_EXPENSIVE_COUNT,
        PRINT_EXPENSIVE_COUNT.replace(">= 300", "> 300"),
        "300 itself is dear",
    ),
    "nothing printed": (PRINT_EXPENSIVE_COUNT, "3", "Print what the task asks for"),
    "depends on row order": (
        "con.sql('SELECT min(item) FROM sales')",
        "con.table('sales').fetchall()[-1][0]",
        "lucky_order",
    ),
    "an error": (
        TOTALS_RELATION,
        "x = 1\nx / 0",
        "ZeroDivisionError: division by zero\nLINE 2: x / 0",
    ),
    "a syntax error": (TOTALS_RELATION, "\nfor x\n", "LINE 2: for x"),
    "an error at the fetch": (
        TOTALS_RELATION,
        "con.sql('SELECT item::INT FROM sales')",
        "Conversion Error",
    ),
    "a function": (
        VERIFY_DOUBLE + "def double(n):\n    return 2 * n",
        "double = (2).__mul__",
        "solved",
    ),
    "an error in a function": (
        VERIFY_DOUBLE + "def double(n):\n    return 2 * n",
        "def double(n):\n    return n + ''",
        "LINE 2: return n + ''",
    ),
    "extra stdout": (
        VERIFY_DOUBLE + "def double(n):\n    return 2 * n",
        "def double(n):\n    print('given', n)\n    return n\nprint('defined')",
        "It printed:\ndefined\ngiven 1490",
    ),
    "an exit": (TOTALS_RELATION, "import os\nos._exit(3)", "exit code 3"),
    "only comments": (TOTALS_RELATION, "# later\n", "empty"),
    "BOM and CRLF": (
        TOTALS_RELATION,
        f"\ufeff# é\r\nrows = {TOTALS_RELATION}\r\nrows\r\n",
        "solved",
    ),
}
if find_spec("pandas"):
    CASES["a DataFrame"] = (
        TASK_WITH_COLUMN_NAMES + TOTALS_RELATION,
        f"{TOTALS_RELATION}.df().set_index('item')",
        "solved",
    )


def write_exercises(course, *solutions, with_grading_data=True):
    """Write one exercise per item of `solutions`, and data/grading/ if `with_grading_data`."""
    cells = (
        f"\n# %%\n#| exercise: 1.{number}\n#| task: Do it.\n{solution}\n"
        for number, solution in enumerate(solutions, 1)
    )
    course.write("python/01-sales.py", SETUP + "".join(cells))
    course.write("data/sales.csv", SALES_CSV)
    if with_grading_data:
        course.write("data/grading/sales.csv", GRADING_SALES_CSV)


def test_answers_are_graded_by_result(course):
    write_exercises(course, *(case[0] for case in CASES.values()))
    for number, (_, answer, _) in enumerate(CASES.values(), 1):
        course.write(f"answers/1.{number}.py", answer.encode())
    results = json.loads(course("grade", "1", "--json", code=1).out)["results"]
    mismatches = {
        name: result
        for (name, (*_, expected)), result in zip(CASES.items(), results, strict=True)
        if not (expected in result["message"] if " " in expected else expected == result["reason"])
    }
    assert mismatches == {}


def test_hard_coded_result_is_rejected_without_grading_data(course):
    write_exercises(course, PRINT_EXPENSIVE_COUNT, with_grading_data=False)
    course.write("answers/1.1.py", "print(3, 'dear')")
    assert "same result when rows are removed" in " ".join(course("grade", code=1).out.split())
    course.write("answers/1.1.py", PRINT_EXPENSIVE_COUNT.replace(">= 300", "> 299"))
    course("grade")
    assert "1 of 1 solved" in course("list").out


def test_infinite_loop_times_out_and_next_answer_is_graded(course):
    write_exercises(course, TOTALS_RELATION, TOTALS_RELATION)
    course.write("pyproject.toml", format_settings("timeout = 12"))
    course.write("answers/1.1.py", "while True:\n    pass")
    course.write("answers/1.2.py", TOTALS_RELATION)
    results = json.loads(course("grade", "--json", code=1).out)["results"]
    assert [result["reason"] for result in results] == ["stopped", "solved"]


def test_solution_is_checked_and_has_no_side_effects(course):
    write_exercises(
        course,
        f"con.execute('DELETE FROM sales WHERE cents > 300')\n{TOTALS_RELATION}",
        PRINT_EXPENSIVE_COUNT,
    )
    course.write("lessons/01.md", "<!-- fileslab: exercise 1.2 expected -->\n<!-- /fileslab -->\n")
    course("update")
    assert "3 dear" in course.read("lessons/01.md")
    assert "```python" in course.read("lessons/01.md")
    assert "scone" not in course("run", "01").out
    course.edit("data/sales.csv", "280", "281")
    assert "expected 280, got 281" in course("check", code=1).out


def test_audit_validates_python_exercises(course):
    write_exercises(
        course,
        REJECT_DIRECTIVE + "#| accept: >= 300 ==> > 299\n" + PRINT_EXPENSIVE_COUNT,
        "con.table('sales')",
        "print(42)",
        "#| accept: DESC ==> ASC\n#| reject: item DESC ==> 1 DESC\n"
        + TOTALS_RELATION.replace('item")', 'item DESC")'),
        "total = 1",
    )
    report = json.loads(course("audit", "--json", code=1).out)
    assert [diagnostic["title"] for diagnostic in report["results"][0]["findings"]] == [
        "the solution's result changes with the order of the data's rows",
        "a constant solves it: its hard-coded result passes",
        "this accepted answer is refused",
        "this rejected answer passes",
        "the solution has no result",
    ]


def test_python_submissions_run_only_with_unconfined_option(course, tmp_path):
    write_exercises(course, TOTALS_RELATION)
    marker_file = tmp_path / "trace"
    course.write("class/ada/1.1.py", f"open({str(marker_file)!r}, 'w').close()\n{TOTALS_RELATION}")
    report = course("grade", "--submissions", "class", code=1).out
    assert "--run-python-unconfined" in report
    assert not marker_file.exists()
    assert (
        "1 of 1 solved" in course("grade", "--submissions", "class", "--run-python-unconfined").out
    )
    assert marker_file.exists()


@pytest.mark.parametrize("directive", ["rule: No.", "types: exact", "mask: cents"])
def test_sql_only_directives_are_rejected(course, directive):
    write_exercises(course, f"#| {directive}\n{TOTALS_RELATION}")
    assert "applies only to SQL" in course("check", code=2).text


def test_progress_commands_do_not_execute_python_answers(course, tmp_path):
    marker_file = tmp_path / "witness"
    course.write("python/01.py", "# %%\n#| exercise: 1.1\n#| task: Print 1.\nprint(1)\n")
    course.write("answers/1.1.py", f"open({str(marker_file)!r}, 'w').close()\nprint(1)\n")
    assert "ungraded" in course("list").out
    course()
    assert not marker_file.exists()
    course("grade")
    assert marker_file.exists() and "1 of 1 solved" in course("list").out
