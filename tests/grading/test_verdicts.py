"""Only real data or a conservative instance refuses an answer. Any other makes it fragile."""

import json
from random import Random

import pytest
from conftest import Course, format_exercise, format_settings, grade_cases


def create_setup():
    """Return a gym's tables, with facts that are not declared."""
    rng, events = Random(1), []
    for member in range(1, 41):
        day = rng.randrange(200)
        events += [(member, 0, day), (member, rng.randint(1, 3), day + 14)]
    friends = [(1, 2), (1, 3), (2, 3), (3, 4), (5, 6)]
    friends += [(right, left) for left, right in friends]
    return f"""\
CREATE TABLE passes AS FROM (VALUES (0, 'taster'), (1, 'day'), (2, 'month'), (3, 'quit'))
    t(pass, title);
CREATE TABLE signups AS SELECT member, pass, DATE '2025-01-01' + day AS since
    FROM (VALUES {str(events)[1:-1]}) t(member, pass, day);
CREATE TABLE friends AS FROM (VALUES {str(friends)[1:-1]}) t(a, b);
CREATE TABLE lifts AS FROM (VALUES (1, 40.0, 2), (2, 85.0, 5), (3, 62.0, 12), (4, 101.0, 9),
    (5, 47.0, 5)) t(lift, kg, m);
CREATE TABLE lockers AS FROM (VALUES (1, 'red', 7), (2, 'blue', 3), (3, 'green', 9), (4, 'grey', 4))
    t(locker, colour, size);
CREATE TABLE rooms AS FROM (VALUES (1, 10, 'spin'), (1, 11, 'yoga'), (2, 12, 'box'),
    (2, 13, 'row')) t(site, room, use);
CREATE TABLE bookings AS FROM (VALUES (1, 10, 5), (1, 10, 8), (1, 11, 2), (2, 12, 4), (2, 13, 6))
    t(site, room, heads);
"""


BY_TITLE = "SELECT count(*) FROM signups JOIN passes USING (pass) WHERE title = 'month'"
BY_ROOM = "SELECT use, sum(heads) FROM bookings b JOIN rooms r ON {} b.room = r.room GROUP BY use"
HEAVY_LIFTS = "SELECT lift FROM lifts WHERE kg {} 60"
IN_MARCH = "SELECT count(*) FROM signups WHERE {}"
MARCH = IN_MARCH.format("since >= '2025-03-01' AND since < '2025-04-01'")
CORRECT_CASES = {
    "code for its name": (BY_TITLE, "SELECT count(*) FROM signups WHERE pass = 2"),
    "name for its code": ("SELECT count(*) FROM signups WHERE pass = 2", BY_TITLE),
    "either side of a symmetric relation": (
        "SELECT a, count(*) FROM friends GROUP BY a",
        "SELECT b, count(*) FROM friends GROUP BY b",
    ),
    "first event of a history": (
        "SELECT count(DISTINCT member) FROM signups",
        "SELECT count(*) FROM signups WHERE pass = 0",
    ),
    "constant gap": (
        "SELECT member, min(since) FROM signups GROUP BY member",
        "SELECT member, since - 14 FROM signups WHERE pass > 0",
    ),
    "whole numbers": ("SELECT sum(kg) FROM lifts", "SELECT sum(round(kg)) FROM lifts"),
    "months under another name": (
        "SELECT lift FROM lifts WHERE m > 6",
        "SELECT lift FROM lifts WHERE m IN (7, 8, 9, 10, 11, 12)",
    ),
    "parent without child": (
        "SELECT title FROM passes WHERE pass NOT IN (SELECT pass FROM signups WHERE member < 3)",
        "SELECT title FROM passes JOIN signups USING (pass) GROUP BY title HAVING min(member) >= 3",
    ),
    "unordered string_agg": (
        "SELECT site, string_agg(use, ', ') FROM rooms GROUP BY site",
        "SELECT site, string_agg(use, ', ' ORDER BY use DESC) FROM rooms GROUP BY site",
    ),
    "unordered list": ("SELECT list(use) FROM rooms", "SELECT list(use ORDER BY use) FROM rooms"),
}
DETECTED_CASES = {
    "half of a composite key": (BY_ROOM.format("b.site = r.site AND"), BY_ROOM.format("")),
    "needless DISTINCT": ("SELECT colour FROM lockers", "SELECT DISTINCT colour FROM lockers"),
    "missing filter where the result is 0": (
        "SELECT count(*) FROM lifts WHERE kg > 120 AND m < 6",
        "SELECT count(*) FROM lifts WHERE kg > 120",
    ),
}
REFUSED_CASES = {
    "boundary": (HEAVY_LIFTS.format(">="), HEAVY_LIFTS.format(">")),
    "boundary behind an alias": (
        HEAVY_LIFTS.format(">="),
        "WITH l AS (SELECT lift, kg AS w FROM lifts) SELECT lift FROM l WHERE w > 60",
    ),
    "boundary in a history": (MARCH, MARCH.replace("< '", "<= '")),
}
FRAGILE_CASE = (MARCH, IN_MARCH.format("month(since) = 3"))
ALL_CASES = CORRECT_CASES | DETECTED_CASES | REFUSED_CASES | {"fragile": FRAGILE_CASE}


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    return Course(tmp_path_factory.mktemp("gym"))


@pytest.fixture(scope="module")
def results(gym):
    return grade_cases(gym, create_setup(), ALL_CASES)


@pytest.mark.parametrize("name", CORRECT_CASES)
def test_answer_that_relies_on_an_undeclared_fact_is_not_refused(results, name):
    assert results[name]["status"] == "solved", results[name]


@pytest.mark.parametrize("name", DETECTED_CASES)
def test_mistake_that_needs_unusual_rows_is_refused_or_fragile(results, name):
    assert results[name]["counterexample"], results[name]


def test_boundary_of_a_time_that_another_column_determines_is_tried(course):
    setup = """CREATE TABLE parcels AS SELECT i AS parcel, 9000 + i // 3 AS batch,
    TIMESTAMP '2025-03-01 04:10:07' + INTERVAL (i // 3 * 7919) SECOND AS sent FROM range(60) t(i);
"""
    query = "SELECT parcel FROM parcels WHERE sent {} TIMESTAMP '2025-03-02 00:00:00'"
    [result] = grade_cases(
        course, setup, {"case": (query.format(">="), query.format(">"))}
    ).values()
    assert result["reason"] == "fragile"
    assert "Each batch has one sent, as in the real data." in result["message"]


@pytest.mark.parametrize("name", REFUSED_CASES)
def test_mistake_on_a_conservative_instance_is_refused(results, name):
    assert results[name]["reason"] == "counterexample"
    assert "assumes" not in results[name]["message"]


def test_fragile_answer_is_solved_with_counterexample_and_assumption(gym, results):
    result = results["fragile"]
    assert (result["status"], result["reason"]) == ("solved", "fragile")
    assert result["counterexample"]["expected"] != result["counterexample"]["got"]
    assert (
        "It assumes this in signups, which nothing guarantees: since is from 2025-"
        in result["message"]
    )
    report = gym("grade", result["exercise"]).out
    assert "Solved, but fragile" in report and "made-up data" in report
    assert f"{result['exercise']:<6} fragile" in gym("list").out
    assert "signups: assumed" in gym("rules", result["exercise"]).out


@pytest.mark.parametrize(
    "setting, reject", [("true", ""), ("false", f"--| reject: {FRAGILE_CASE[1]}\n")]
)
def test_strict_grading_or_a_reject_directive_refuses_a_fragile_answer(course, setting, reject):
    course.write("pyproject.toml", format_settings(f"strict_grading = {setting}"))
    case = reject + MARCH, IN_MARCH.format("extract('month' FROM since) = 3")
    [result] = grade_cases(course, create_setup(), {"case": case}).values()
    assert (result["status"], result["reason"]) == ("wrong", "counterexample")


def test_grades_do_not_depend_on_wording_or_aliases(results, course):
    task = "--| task: There are no ties. Give zero, none or NULL for no rows, as for 2.\n"
    cases = {
        name: (task + solution, f"WITH unused AS (SELECT 1 AS x) FROM (\n{answer}) AS total")
        for name, (solution, answer) in ALL_CASES.items()
    }
    regraded = grade_cases(course, create_setup(), cases)
    assert {name: regraded[name]["reason"] for name in cases} == {
        name: results[name]["reason"] for name in cases
    }


def test_grades_do_not_depend_on_class_order_layout_or_cache(course, tmp_path):
    course.write("sql/01.sql", create_setup() + format_exercise("1.1", MARCH))
    answers = [
        FRAGILE_CASE[1],
        MARCH.replace(">=", ">"),
        MARCH.replace(" AND ", "\n  AND\n").replace(">=", ">"),
    ]
    answers += [MARCH.lower(), MARCH.replace(">=", "> =")]

    def grade_class(name, ordered_answers):
        for index, answer in enumerate(ordered_answers):
            course.write(f"{name}/{index}/1.1.sql", answer)
        report = course(
            "grade", "--json", "--submissions", name, FILESLAB_CACHE=str(tmp_path / "cache")
        )
        return [result | {"learner": None} for result in json.loads(report.out)["results"]]

    first = grade_class("first", answers)
    assert [result["status"] for result in first] == ["solved", "wrong", "wrong", "solved", "error"]
    entries = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert len(entries) > 1
    assert grade_class("cached", answers[::-1]) == first[::-1]
    entries[0].write_bytes(entries[0].read_bytes().replace(b"1", b"2"))
    assert grade_class("corrupt", answers) == first
    assert (
        "2 of 5 answers right, 1 of them fragile" in course("grade", "--submissions", "first").out
    )


RULES = """\
--| rule: Every site has at least two rooms.
SELECT site FROM rooms GROUP BY site HAVING count(*) < 2;
--| rule: Every site has at least ten people booked.
SELECT site FROM bookings GROUP BY site HAVING sum(heads) < 10;
--| rule: Both sites have bookings.
FROM (VALUES (1), (2)) EXCEPT SELECT site FROM bookings;
"""


def test_true_rules_let_no_wrong_answer_pass(course):
    join = "FROM bookings JOIN rooms USING (site, room)"
    mistakes = {
        f"SELECT use, heads {join} WHERE heads >= 7": (">= 7", "> 7"),
        f"SELECT use, heads {join} WHERE heads < 3": ("< 3", "<= 3"),
        f"SELECT use, sum(heads) {join} GROUP BY use": ("sum(", "sum(DISTINCT "),
        f"SELECT use {join} GROUP BY use HAVING count(*) >= 2": (">= 2", "= 2"),
        f"SELECT heads, use {join} ORDER BY heads, use": ("BY heads, use", "BY heads"),
        f"SELECT use {join} QUALIFY rank() OVER (ORDER BY heads DESC) = 1": ("rank", "row_number"),
    }
    cases = {solution: (solution, solution.replace(*edit)) for solution, edit in mistakes.items()}
    results = grade_cases(course, create_setup() + RULES, cases)
    assert [name for name, result in results.items() if not result["counterexample"]] == []


SOURCE_SETUP = """\
CREATE TABLE tagged AS SELECT n AS id, MAP {'kg': 7 * n % 40, 'cm': n} AS sizes
    FROM range(1, 12) t(n);
CREATE SCHEMA raw; CREATE SCHEMA mart;
CREATE TABLE raw.t (id INT, cents INT);
INSERT INTO raw.t VALUES (1, 250), (2, 900), (3, 410);
CREATE TABLE mart.t AS SELECT id, cents / 100 AS euros FROM raw.t;
"""
BOUNDARY_TEMPLATES = [
    "SELECT id FROM tagged WHERE sizes['kg'] {} 20",
    "SELECT id FROM read_csv('data/fr.csv', decimal_separator = ',') WHERE km {} 4",
    "SELECT id FROM read_csv('data/titled.csv', skip = 2) WHERE km {} 4",
    "SELECT id FROM mart.t WHERE euros {} 4",
]


def test_boundaries_are_found_in_maps_csv_dialects_and_schemas(course):
    course.write("data/fr.csv", "id;km\n1;2,5\n2;7,25\n3;4,5\n4;1,0\n")
    course.write("data/titled.csv", "Trips,2025\nby,hand\nid,km\n1,2\n2,7\n3,5\n4,1\n")
    cases = {
        template: (template.format(">="), template.format(">")) for template in BOUNDARY_TEMPLATES
    }
    cases["derived"] = ("SELECT sum(euros) FROM mart.t", "SELECT sum(cents) / 100 FROM raw.t")
    results = grade_cases(course, SOURCE_SETUP, cases)
    assert results.pop("derived")["message"] == "The answer is right."
    assert [name for name, result in results.items() if not result["counterexample"]] == []


def test_several_rows_may_lack_the_same_parent_if_the_solution_has_an_outer_join(course):
    setup = """CREATE TABLE trees AS SELECT i AS tree FROM range(400) t(i);
CREATE TABLE harvests AS SELECT i % 400 AS tree, 2000 + i // 400 AS season FROM range(2000) t(i);
"""
    query = "SELECT count({}) FROM harvests h LEFT JOIN trees t USING (tree) WHERE t.tree IS NULL"
    cases = {"case": (query.format("DISTINCT h.tree"), query.format("*"))}
    assert grade_cases(course, setup, cases)["case"]["counterexample"]


def test_null_from_lag_is_compared_however_large_the_real_groups_are(course):
    setup = "CREATE TABLE rain AS SELECT i % 4 AS week, i % 17 AS mm FROM range(4000) t(i);\n"
    query = """FROM (SELECT week, lag(max(mm)) OVER (ORDER BY week) AS before
    FROM rain GROUP BY week) WHERE {}"""
    cases = {"case": (query.format("week > 0"), query.format("before IS NOT NULL"))}
    assert grade_cases(course, setup, cases)["case"]["counterexample"]


def test_answer_must_send_a_request_if_the_solution_does(course):
    setup = "--| needs: server\nCOPY (FROM range(5)) TO 'out/n.csv';\n"
    solution = "SELECT sum(range) FROM 'http://files.test/out/n.csv'"
    cases = {
        "local": (solution, solution.replace("http://files.test/", "")),
        "remote": (solution, solution.replace("sum(range)", "sum(range + 0)")),
    }
    reasons = {name: result["reason"] for name, result in grade_cases(course, setup, cases).items()}
    assert reasons == {"local": "no_request", "remote": "solved"}
