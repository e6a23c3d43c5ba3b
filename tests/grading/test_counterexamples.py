"""An answer that matches on the course data is rejected only with a valid counterexample."""

import json

import duckdb
import pytest
from conftest import Course, grade_cases

SCHEMA = """\
CREATE TABLE teams (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL);
CREATE TABLE staff (
    id INTEGER PRIMARY KEY, name VARCHAR, team INTEGER REFERENCES teams,
    pay INTEGER CHECK (pay > 0), joined TIMESTAMP, boss INTEGER
);
CREATE TABLE mails (id INTEGER, address VARCHAR);
"""
SHOP_SETUP = f"""{SCHEMA}\
INSERT INTO teams VALUES (1, 'Ovens'), (2, 'Tills'), (3, 'Vans');
INSERT INTO staff VALUES
    (1, 'Rye', 1, 900, '2025-01-10 09:30', NULL), (2, 'Oat', 1, 520, '2025-02-11 10:15', 1),
    (3, 'Spelt', 2, 900, '2025-03-12 08:45', 1), (4, 'Corn', 2, 410, '2025-04-14 11:05', 3),
    (5, 'Malt', 3, 900, '2025-05-15 13:20', 1), (6, 'Bran', 3, 380, '2025-06-16 16:40', 5);
INSERT INTO mails VALUES (5, 'a@x.test'), (6, 'b@x.test'), (7, 'a@x.test');
CREATE VIEW well_paid AS FROM staff WHERE pay > 400;
"""
FILTER_BY_PAY = "SELECT name FROM staff WHERE pay {}"
FILTER_BY_JOIN_DATE = "SELECT name FROM staff WHERE joined {}"
HALF_OPEN_MARCH = FILTER_BY_JOIN_DATE.format(">= '2025-03-01' AND joined < '2025-04-01'")
LOWEST_PAID = "SELECT name FROM staff WHERE pay = (SELECT min(pay) FROM staff)"
FILTER_BY_TEAM = "SELECT s.name FROM staff s JOIN teams t ON t.id = s.team WHERE {}"
HIGHEST_PAID = "SELECT name FROM staff s WHERE pay = (SELECT max(pay) FROM staff o {})"
TEAM_SIZES = (
    "SELECT t.name, count(s.id) FROM teams t {} JOIN staff s ON s.team = t.id GROUP BY t.id, 1"
)
DEDUPLICATE = "DELETE FROM mails WHERE id NOT IN (SELECT min(id) FROM mails GROUP BY address)"
RAISE_PAY = "UPDATE staff SET pay = pay + 10 WHERE pay {} 500"
RECURSIVE_BOSSES = """WITH RECURSIVE up AS (SELECT boss FROM staff WHERE id = 4
    UNION ALL SELECT s.boss FROM staff s JOIN up ON s.id = up.boss) FROM up WHERE boss > 0"""

COUNTEREXAMPLE_CASES = {
    "> for >=": (FILTER_BY_PAY.format(">= 500"), FILTER_BY_PAY.format("> 500")),
    "between": (
        HALF_OPEN_MARCH,
        FILTER_BY_JOIN_DATE.format("BETWEEN '2025-03-01' AND '2025-04-01'"),
    ),
    "limit for ties": (LOWEST_PAID, "SELECT name FROM staff ORDER BY pay LIMIT 1"),
    "no tie-break": (
        "SELECT name FROM staff WHERE pay < 900 ORDER BY pay, name",
        "SELECT name FROM staff WHERE pay < 900 ORDER BY pay",
    ),
    "hard-coded id": (FILTER_BY_TEAM.format("t.name = 'Tills'"), FILTER_BY_TEAM.format("t.id = 2")),
    "hard-coded ids": (FILTER_BY_PAY.format("< 500"), "SELECT name FROM staff WHERE id IN (4, 6)"),
    "hard-coded value": (LOWEST_PAID, FILTER_BY_PAY.format("= 380")),
    "correlated sort key": (
        "SELECT name FROM staff ORDER BY joined",
        "SELECT name FROM staff ORDER BY id",
    ),
    "uncorrelated maximum": (HIGHEST_PAID.format("WHERE o.team = s.team"), HIGHEST_PAID.format("")),
    "an inner join": (TEAM_SIZES.format("LEFT"), TEAM_SIZES.format("")),
    "HAVING boundary": (
        "SELECT team FROM staff GROUP BY team HAVING count(*) < 8",
        "SELECT team FROM staff GROUP BY team HAVING count(*) <= 8",
    ),
    "through a view": (
        "SELECT count(*) FROM well_paid",
        "SELECT count(*) FROM staff WHERE pay >= 400",
    ),
    "several statements": (
        FILTER_BY_PAY.format(">= 500"),
        "CREATE TABLE a AS FROM staff; DELETE FROM a WHERE pay <= 500; SELECT name FROM a",
    ),
    "deleted by id": (DEDUPLICATE, "DELETE FROM mails WHERE id = 7"),
    "an update's boundary": (RAISE_PAY.format("<="), RAISE_PAY.format("<")),
    "fixed recursion depth": (RECURSIVE_BOSSES, "SELECT boss FROM staff WHERE id IN (4, 3)"),
}
FRAGILE_CASES = ("hard-coded id", "fixed recursion depth")
MISMATCH_CASES = {
    "another table changed too": (
        RAISE_PAY.format("<="),
        f"{RAISE_PAY.format('<=')}; DELETE FROM mails",
    ),
    "another table dropped": (
        RAISE_PAY.format("<="),
        f"{RAISE_PAY.format('<=')}; DROP TABLE mails",
    ),
    "never committed": (DEDUPLICATE, f"BEGIN; {DEDUPLICATE}"),
    "only selected": (DEDUPLICATE, "SELECT min(id), address FROM mails GROUP BY address"),
    "missing primary key": (
        "CREATE TABLE k (id INTEGER PRIMARY KEY)",
        "CREATE TABLE k (id INTEGER)",
    ),
    "missing required alias": (
        "--| task: As `n`.\nSELECT count(*) AS n FROM staff",
        "SELECT count(*) FROM staff",
    ),
    "a double for a decimal": (
        "--| types: exact\nSELECT (sum(pay) / 4)::DECIMAL(9, 2) FROM staff",
        "SELECT round(sum(pay) / 4, 2) FROM staff",
    ),
    "unnamed columns swapped": (
        "SELECT name, pay FROM staff",
        "SELECT pay AS a, name AS b FROM staff",
    ),
}
ASSUMING_CASES = {
    "date range of the data": (
        HALF_OPEN_MARCH,
        FILTER_BY_JOIN_DATE.format("IS NOT NULL AND month(joined) = 3"),
    ),
    "row selected by name instead of id": (
        "SELECT name FROM staff WHERE team = 2",
        FILTER_BY_TEAM.format("t.name = 'Tills'"),
    ),
    "zero for an empty sum": (
        "SELECT sum(pay) FROM staff WHERE pay > 500",
        "SELECT sum(CASE WHEN pay > 500 THEN pay ELSE 0 END) FROM staff",
    ),
    "a row for each month": (
        "SELECT month(joined) AS m, count(*) AS n FROM staff GROUP BY m",
        "FROM range(1, 7) t(m) LEFT JOIN staff ON month(joined) = m SELECT m, count(id) GROUP BY m",
    ),
}
"""Right answers that differ from the solution only on a speculative instance."""
CORRECT_CASES = {
    "another alias": ("SELECT count(*) AS n FROM staff", "SELECT count(id) AS total FROM staff"),
    "names in another order": ("SELECT name, pay FROM staff", "SELECT pay, name FROM staff"),
    "required column reordered": (
        "--| task: With `pay`.\nSELECT name AS who, pay FROM staff",
        "SELECT pay, name FROM staff",
    ),
    "a wider decimal": (
        "--| types: exact\nSELECT (sum(pay) / 4)::DECIMAL(9, 2), count(*) FROM staff",
        "SELECT (sum(pay) / 4)::DECIMAL(18, 3), count(*)::INT FROM staff",
    ),
    "integer boundary": (FILTER_BY_PAY.format(">= 500"), FILTER_BY_PAY.format("> 499")),
    "every team has staff": (TEAM_SIZES.format(""), TEAM_SIZES.format("LEFT")),
    "unique team name": (
        FILTER_BY_TEAM.format("t.name = 'Tills'"),
        "SELECT name FROM staff WHERE team = (SELECT id FROM teams WHERE name = 'Tills')",
    ),
    "any of the tied rows": ("SELECT name FROM staff ORDER BY pay LIMIT 1", LOWEST_PAID),
    "different rounding of halves": (
        "SELECT round(avg(pay) / 100, 1) FROM staff",
        "SELECT round(sum(pay / 100) / count(*), 1) FROM staff",
    ),
    "no cycle": (RECURSIVE_BOSSES, RECURSIVE_BOSSES.replace("UNION ALL", "UNION")),
    "explicit transaction": (
        DEDUPLICATE,
        """BEGIN; CREATE TEMP TABLE keep AS SELECT min(id) AS id FROM mails GROUP BY address;
        DELETE FROM mails WHERE id NOT IN (FROM keep); COMMIT""",
    ),
    "recreated table": (
        DEDUPLICATE,
        "CREATE OR REPLACE TABLE mails AS SELECT min(id) AS id, address FROM mails GROUP BY ALL",
    ),
}


@pytest.fixture(scope="module")
def shop_results(tmp_path_factory):
    return grade_cases(
        Course(tmp_path_factory.mktemp("shop")),
        SHOP_SETUP,
        COUNTEREXAMPLE_CASES | MISMATCH_CASES | ASSUMING_CASES | CORRECT_CASES,
    )


@pytest.mark.parametrize("name", CORRECT_CASES)
def test_correct_answer_is_solved(shop_results, name):
    assert (shop_results[name]["status"], shop_results[name]["message"]) == (
        "solved",
        "The answer is right.",
    )


@pytest.mark.parametrize("name", ASSUMING_CASES)
def test_answer_that_relies_on_an_assumption_is_not_refused(shop_results, name):
    assert shop_results[name]["status"] == "solved"


@pytest.mark.parametrize("name", MISMATCH_CASES)
def test_mismatch_on_course_data_is_wrong(shop_results, name):
    assert shop_results[name]["status"] == "wrong"


@pytest.mark.parametrize("name", COUNTEREXAMPLE_CASES)
def test_counterexample_is_reproducible_and_small(shop_results, name):
    """Load the counterexample into a separate database and rerun the solution and the answer."""
    assert shop_results[name]["reason"] in (
        ("fragile",) if name in FRAGILE_CASES else ("counterexample", "lucky_order")
    ), shop_results[name]
    counterexample = shop_results[name]["counterexample"]

    def replay_sql(sql):
        """Return the rows, as text, that `sql` produces on the counterexample's tables."""
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(
                SCHEMA.replace(" REFERENCES teams", "") + SHOP_SETUP.splitlines()[-1]
            )
            for table, content in counterexample["tables"].items():
                placeholders = ", ".join("?" * len(content["columns"]))
                connection.executemany(
                    f"INSERT INTO {table} VALUES ({placeholders})", content["rows"]
                )
            if sql.startswith(("DELETE", "UPDATE")):
                connection.execute(sql)
                sql = f"FROM {next(iter(counterexample['tables']))}"
            *setup_statements, query = sql.split(";")
            script = ";".join([*setup_statements, f"SELECT COLUMNS(*)::VARCHAR FROM ({query})"])
            return [list(row) for row in connection.execute(script).fetchall()]

    expected, actual = map(replay_sql, COUNTEREXAMPLE_CASES[name])
    assert (expected, actual) == (counterexample["expected"]["rows"], counterexample["got"]["rows"])
    assert expected != actual
    row_count = sum(len(table["rows"]) for table in counterexample["tables"].values())
    assert row_count <= (8 if name == "HAVING boundary" else 4)


def test_grade_is_independent_of_hash_seed_and_earlier_answers(shop_results, course):
    subset = dict(list(COUNTEREXAMPLE_CASES.items())[::-2])
    regraded = grade_cases(course, SHOP_SETUP, subset, PYTHONHASHSEED="7")
    assert {name: regraded[name]["counterexample"] for name in subset} == {
        name: shop_results[name]["counterexample"] for name in subset
    }


# For every data source, a boundary error yields a counterexample and a correct answer passes.

ORDERS = [
    {"id": n, "cents": 7 * n * n % 90 + 3, "to": {"town": "AB"[n % 2]}, "lines": lines}
    for n in range(1, 25)
    for lines in [[{"line": k, "grams": 11 * n + 7 * k} for k in range(1, n % 3 + 2)]]
]
ORDERS_CSV = "id;cents\n" + "".join(f"{order['id']};{order['cents']}\n" for order in ORDERS)
PIPELINE_SETUP = """\
CREATE TABLE loaded AS FROM 'data/orders.json';
CREATE TABLE doubled AS SELECT id, cents, 2 * cents AS twice FROM 'data/orders.csv';
CREATE TABLE documents AS SELECT json::VARIANT AS doc FROM read_json_objects('data/orders.json');
COPY loaded TO 'out/all.parquet';
COPY (SELECT id, cents, id % 2 AS half FROM loaded) TO 'out/parts' (FORMAT csv, PARTITION_BY half);
ATTACH 'data/archive.duckdb' AS archive (READ_ONLY);
CREATE MACRO over(n) AS TABLE FROM loaded WHERE cents > n;
CREATE SEQUENCE ids;
CREATE TABLE log (id INTEGER PRIMARY KEY DEFAULT nextval('ids'), cents INTEGER);
INSERT INTO log (cents) SELECT cents FROM loaded;
"""
SOURCES = {
    "a CSV file": "'data/orders.csv'",
    "a JSON file": "read_json('data/orders.json')",
    "a Parquet file": "'data/orders.parquet'",
    "a written file": "'out/all.parquet'",
    "partitions": "'out/parts/*/*.csv'",
    "a computed table": "doubled",
    "a list of structs": "(SELECT id, unnest(lines).grams AS cents FROM loaded)",
    "documents": "(SELECT doc.id::INT AS id, doc.cents::INT AS cents FROM documents)",
    "an attached file": "archive.orders",
    "a table macro": "over(1)",
}
COUNT_TEMPLATE = "SELECT count(*) FROM {} WHERE cents {}"
COPY_TEMPLATE = "COPY (SELECT id FROM loaded WHERE cents {}) TO 'out/x.csv'"
INSERT_TEMPLATE = "INSERT INTO log (cents) SELECT max(cents) FROM log WHERE cents {}"
TEMPLATES = {
    name: (COUNT_TEMPLATE.replace("{}", source, 1), "") for name, source in SOURCES.items()
}
TEMPLATES |= {
    "an output file": (COPY_TEMPLATE, "--| verify: FROM 'out/x.csv'\n"),
    "a sequence": (INSERT_TEMPLATE, ""),
}
SOURCE_CASES = {
    (name, reason): (directives + template.format("<= 50"), template.format(predicate))
    for name, (template, directives) in TEMPLATES.items()
    for reason, predicate in (("solved", "< 51"), ("counterexample", "< 50"))
} | {
    ("a file for its table", "solved"): (
        "SELECT sum(cents) FROM loaded",
        "SELECT sum(cents) FROM 'data/orders.json'",
    ),
    ("a computed column", "solved"): (
        "SELECT sum(twice) FROM doubled",
        "SELECT 2 * sum(cents) FROM doubled",
    ),
    ("1-based line numbers", "solved"): (
        "SELECT sum(len(lines)) FROM loaded",
        "SELECT sum(lines[-1].line) FROM loaded",
    ),
    ("enumerated values", "solved"): (
        """SELECT id FROM loaded WHERE "to".town = 'A'""",
        """SELECT id FROM loaded WHERE "to".town <> 'B'""",
    ),
}


@pytest.fixture(scope="module")
def source_results(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("sources"))
    course.write("data/orders.csv", ORDERS_CSV.replace("\n", "\r\n").encode("utf-8-sig"))
    course.write("data/orders.json", json.dumps(ORDERS))
    with duckdb.connect(course.root / "data/archive.duckdb") as connection:
        connection.read_json(str(course.root / "data/orders.json")).create("orders")
        connection.table("orders").write_parquet(str(course.root / "data/orders.parquet"))
    files_before = course.read_files()
    results = grade_cases(course, PIPELINE_SETUP, SOURCE_CASES)
    assert files_before.items() <= course.read_files().items()
    return results


@pytest.mark.parametrize("case", SOURCE_CASES, ids=" ".join)
def test_data_source_is_graded_on_generated_instances(source_results, case):
    result = source_results[case]
    assert result["reason"] == case[1], result
    assert "not tried" not in result["message"]
    assert bool(result["counterexample"] and result["counterexample"]["tables"]) == (
        case[1] != "solved"
    )


def test_declared_rule_accepts_answer_that_relies_on_it(course):
    course.write(
        "data/t.csv",
        "id,kg,post\n"
        + "".join(
            f"{n},{n * 7 % 40},{'van' if n * 7 % 40 > 20 else 'bike'}\n" for n in range(1, 13)
        ),
    )
    setup = "CREATE TABLE t AS FROM 'data/t.csv';\n"
    rule = "--| rule: Vans take what is over 20 kg.\nFROM t WHERE (kg > 20) <> (post = 'van');\n"
    solution = "SELECT id FROM t WHERE kg > 20"
    cases = {
        "relies on rule": (solution, "SELECT id FROM t WHERE post = 'van'"),
        "wrong": (solution, solution.replace(">", ">=")),
    }
    assert grade_cases(course, setup, cases)["relies on rule"]["status"] == "wrong"
    assert [result["status"] for result in grade_cases(course, setup + rule, cases).values()] == [
        "solved",
        "wrong",
    ]
    rules_output = course("rules", "1.1").out
    for fragment in ("Vans take what is over 20 kg.", "No two rows have the same id.", "bike, van"):
        assert fragment in rules_output


def test_large_table_sample_keeps_parent_and_child_rows_together(course):
    setup = """\
        CREATE TABLE lines AS
            SELECT n // 3 AS order_id, 2 * (n % 97) + 1 AS cents FROM range(90000) t(n);
        CREATE TABLE orders AS
            SELECT order_id, sum(cents)::INT AS total FROM lines GROUP BY 1 ORDER BY 1;
        UPDATE orders SET total = total;
        """
    solution = "SELECT count(*) FROM lines WHERE cents >= 100"
    cases = {
        "total": ("SELECT sum(total) FROM orders", "SELECT sum(cents) FROM lines"),
        "boundary": (solution, solution.replace(">=", ">")),
    }
    assert [result["reason"] for result in grade_cases(course, setup, cases).values()] == [
        "solved",
        "counterexample",
    ]


SMALL_TABLES_SETUP = """\
CREATE TABLE goods (gid INT PRIMARY KEY, name VARCHAR);
INSERT INTO goods VALUES (1, 'Red Kettle'), (2, 'Blue Mug'), (3, 'Red Mug');
CREATE TABLE sold (gid INT, units INT);
INSERT INTO sold VALUES (1, 2), (2, 1), (2, 4), (3, 2);
CREATE TABLE days (id INT PRIMARY KEY, day DATE, heat INT);
INSERT INTO days SELECT n, DATE '2025-01-01' + n::INT, n * n % 7 FROM range(1, 6) t(n);
CREATE TABLE events (job INT, kind VARCHAR, second INT, PRIMARY KEY (job, kind));
INSERT INTO events VALUES (1, 'start', 3), (1, 'end', 9), (2, 'start', 14), (2, 'end', 30);
"""
INFERRED_CONSTRAINT_CASES = {
    "undeclared foreign key": (
        "SELECT sum(units) FROM sold",
        "SELECT sum(units) FROM sold JOIN goods USING (gid)",
    ),
    "letter case": (
        "SELECT name FROM goods WHERE name LIKE '%Mug%'",
        "SELECT name FROM goods WHERE name ILIKE '%mug%'",
    ),
    "consecutive ids": (
        "SELECT id % 2, id = (SELECT max(id) FROM days) FROM days",
        "SELECT id % 2, id = (SELECT count(*) FROM days) FROM days",
    ),
    "unique dates": (
        "SELECT a.id FROM days a JOIN days b ON a.day = b.day + 1 WHERE a.heat > b.heat",
        "SELECT id FROM days WINDOW w AS (ORDER BY day)"
        " QUALIFY heat > lag(heat) OVER w AND day - lag(day) OVER w = 1",
    ),
    "paired events": (
        "SELECT sum(b.second - a.second) FROM events a JOIN events b USING (job)"
        " WHERE a.kind = 'start' AND b.kind = 'end'",
        "SELECT sum(if(kind = 'end', second, -second)) FROM events",
    ),
    "ordered events": (
        "SELECT job, b.second - a.second FROM events a JOIN events b USING (job)"
        " WHERE a.kind = 'start' AND b.kind = 'end'",
        "SELECT job, max(second) - min(second) FROM events GROUP BY job",
    ),
}


def test_correct_answers_may_rely_on_constraints_inferred_from_small_tables(course):
    results = grade_cases(course, SMALL_TABLES_SETUP, INFERRED_CONSTRAINT_CASES)
    assert {name: result["message"] for name, result in results.items()} == dict.fromkeys(
        INFERRED_CONSTRAINT_CASES, "The answer is right."
    )


@pytest.mark.parametrize("prefix", ["", "CREATE VIEW v AS "])
def test_infinite_loop_on_generated_instance_is_rejected(course, prefix):
    setup = "CREATE TABLE t AS FROM range(300) t(id);\n"
    loop_query = """WITH RECURSIVE r(n) AS (SELECT count(*) FROM t UNION ALL FROM r WHERE n <> 300)
        SELECT max(n) AS n FROM r"""
    case = (f"{prefix}SELECT count(*) AS n FROM t", prefix + loop_query)
    [result] = grade_cases(course, setup, {"infinite loop": case}).values()
    assert (result["status"], result["reason"]) == ("wrong", "counterexample")
    assert "runs without end" in result["message"]


PRICES_SETUP = """\
CREATE TABLE prices (item INTEGER, since DATE, until DATE, cents INTEGER);
INSERT INTO prices VALUES (1, '2025-02-17', '2025-02-28', 5), (1, '2025-03-01', '2025-03-22', 20),
    (2, '2025-02-01', '2025-02-20', 15), (2, '2025-02-23', '2025-03-31', 30);
CREATE TABLE sold (item INTEGER, day DATE, units INTEGER);
INSERT INTO sold VALUES
    (1, '2025-02-25', 90), (1, '2025-03-02', 15), (2, '2025-02-10', 200), (2, '2025-03-22', 30);
CREATE TABLE mails (address VARCHAR);
INSERT INTO mails VALUES ('al@x.com'), ('bodil@y.org'), ('cyd@x.com'), ('di@z.net');
"""
REVENUE_TEMPLATE = "SELECT s.item, sum(units * cents) FROM sold s {} GROUP BY 1"
REVENUE_BY_PERIOD = REVENUE_TEMPLATE.format(
    "JOIN prices p ON p.item = s.item AND day BETWEEN since AND until"
)


def test_generated_values_stay_within_lookup_periods(course):
    asof_query = REVENUE_TEMPLATE.format("ASOF JOIN prices p ON p.item = s.item AND day >= since")
    half_open_query = REVENUE_BY_PERIOD.replace(
        "BETWEEN since AND until", ">= since AND day < until"
    )
    domain_query = "FROM mails WHERE address LIKE '%@x.com'"
    cases = {
        "as of": (REVENUE_BY_PERIOD, asof_query),
        "without the last day": (REVENUE_BY_PERIOD, half_open_query),
        "a longer domain": (domain_query, domain_query.replace("@", "")),
    }
    results = grade_cases(course, PRICES_SETUP, cases)
    assert [result["status"] for result in results.values()] == ["solved", "wrong", "wrong"]
    assert "do not overlap for one item" in course("rules", "1.1").out


def test_null_for_decimal_zero_and_missing_leading_zero_are_detected(course):
    setup = """CREATE TABLE sales AS FROM (VALUES
        ('a', 5.50, 11), ('a', 90.25, 25), ('b', 70.00, 12), ('b', 1.75, 14)) t(shop, price, day);
    """
    template = "SELECT shop, {} FROM sales GROUP BY shop"
    cases = {
        "NULL for 0.00": (
            template.format("sum(CASE WHEN price > 50 THEN price ELSE 0 END)"),
            template.format("sum(price) FILTER (price > 50)"),
        ),
        "7 for 07": (
            "SELECT printf('%02d', day) FROM sales WHERE day > 5",
            "SELECT day::VARCHAR FROM sales WHERE day > 5",
        ),
    }
    assert all(result["counterexample"] for result in grade_cases(course, setup, cases).values())
