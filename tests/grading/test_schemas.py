"""An exercise on the schema is graded by the catalog, and by what its constraints refuse."""

import pytest
from conftest import Course, format_exercise, grade_cases

SETUP = """\
CREATE TABLE pets (id INTEGER PRIMARY KEY, name VARCHAR, kg INTEGER);
INSERT INTO pets VALUES (1, 'Rex', 30), (2, 'Tib', 4);
CREATE VIEW heavy AS FROM pets WHERE kg > 10;
CREATE TABLE notes (id UUID DEFAULT uuid(), text VARCHAR,
    written TIMESTAMP DEFAULT current_timestamp);
INSERT INTO notes (text) VALUES ('fed'), ('walked');
"""
TABLE = """CREATE TABLE stays (nights INTEGER NOT NULL CHECK (nights > 0),
    size VARCHAR DEFAULT 'S' CHECK (size IN ('S', 'L')), arrived DATE, leaves DATE,
    CHECK (leaves >= arrived))"""
VIEW = "CREATE VIEW names AS SELECT name FROM pets"
INDEX = "CREATE UNIQUE INDEX by_name ON pets (name)"
NOTE = "INSERT INTO notes (text) VALUES ('{}')"
STAMPED_TABLE = (
    "CREATE TABLE log (id UUID DEFAULT uuid(), written TIMESTAMP DEFAULT current_timestamp)"
)

# Case name -> (solution, answer, fragment of the message).
WRONG_CASES = {
    "type": (
        TABLE,
        TABLE.replace("nights INTEGER", "nights DOUBLE"),
        "type: expected INTEGER, got DOUBLE",
    ),
    "default": (
        TABLE,
        TABLE.replace("DEFAULT 'S'", ""),
        "`stays.size`, default: expected S, got none",
    ),
    "opposite check": (TABLE, TABLE.replace("> 0", "< 0"), "must refuse a row with"),
    "boundary of a check": (
        TABLE,
        TABLE.replace("> 0", ">= 0"),
        "must refuse a row with nights = '0'",
    ),
    "further value": (TABLE, TABLE.replace("'L'", "'L', 'XL'"), "size = 'XL'"),
    "two columns": (TABLE, TABLE.replace(">= arrived", "> arrived"), "must accept a row with"),
    "not null": (TABLE, TABLE.replace("NOT NULL", ""), "expected NOT NULL"),
    "table for a view": (VIEW, VIEW.replace("VIEW", "TABLE"), "`names`: expected view, got table"),
    "nothing for ALTER": (
        "ALTER TABLE pets ALTER kg TYPE BIGINT",
        "SELECT 1",
        "expected BIGINT, got INTEGER",
    ),
    "nothing for DROP": ("DROP VIEW heavy", "SELECT 1", "`heavy`: expected missing, got view"),
    "index on another column": (
        INDEX,
        INDEX.replace("(name)", "(kg)"),
        "expected (name), got (kg)",
    ),
    "enum": (
        "CREATE TYPE mood AS ENUM ('a', 'b')",
        "CREATE TYPE mood AS ENUM ('a')",
        "`mood`: expected type",
    ),
    "value beside volatile ones": (
        NOTE.format("slept"),
        NOTE.format("slep"),
        "expected slept, got slep",
    ),
    "set-up repeated": (
        "FROM pets",
        f"{SETUP.splitlines()[0]}\nFROM pets",
        "Remove the statement at line 1",
    ),
    "batch separator": ("FROM pets", "FROM pets;\nGO\n", "Remove the line with GO"),
}
CORRECT_CASES = {
    "equivalent checks": (
        TABLE,
        """create table Stays (nights int not null, size text default 'S',
        arrived date, leaves date, constraint a check (nights >= 1 and not arrived > leaves),
        check (size = 'L' or size = 'S'))""",
    ),
    "scratch table": (VIEW, f"CREATE TABLE scratch (a INT); {VIEW}"),
    "index under another name": (INDEX, INDEX.replace("by_name", "i")),
    "altered type": (
        "ALTER TABLE pets ALTER kg TYPE BIGINT",
        "ALTER TABLE pets ALTER COLUMN kg SET DATA TYPE INT8",
    ),
    "types that fit in a query": (
        "CREATE TABLE n AS SELECT count(*) AS n FROM pets",
        "CREATE TABLE n AS SELECT sum(1) AS n FROM pets",
    ),
    "volatile defaults": (STAMPED_TABLE, STAMPED_TABLE.replace("uuid()", "gen_random_uuid()")),
    "volatile values written": (NOTE.format("slept"), f"BEGIN; {NOTE.format('slept')}; COMMIT"),
    "volatile values read": (
        "FROM notes",
        "CREATE TABLE a AS FROM notes; CREATE TABLE b AS FROM a; FROM b",
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return grade_cases(
        Course(tmp_path_factory.mktemp("schemas")), SETUP, WRONG_CASES | CORRECT_CASES
    )


@pytest.mark.parametrize("name", WRONG_CASES)
def test_different_schema_is_refused_with_the_difference(results, name):
    assert results[name]["status"] != "solved"
    assert WRONG_CASES[name][2] in results[name]["message"]


@pytest.mark.parametrize("name", CORRECT_CASES)
def test_equivalent_schema_is_solved(results, name):
    assert results[name]["reason"] == "solved", results[name]["message"]


def test_update_reports_a_solution_that_cannot_be_graded(course):
    macro = "CREATE MACRO twice(x) AS 2 * x"
    course.write("sql/01.sql", format_exercise("1.1", macro))
    assert "no answer can be graded" in course("update", code=1).out
    course.write("sql/01.sql", format_exercise("1.1", f"--| verify: SELECT twice(4)\n{macro}"))
    course("update")
