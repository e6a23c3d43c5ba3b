"""`grade --csv` merges grades into a file that a teacher has edited."""

import csv
import sys

import pytest
from conftest import format_exercise

pytestmark = pytest.mark.windows


@pytest.fixture
def grade(course):
    """Return a function that runs `grade --csv` on the submissions and returns its Result."""
    solutions = format_exercise("1.1", "SELECT 1") + format_exercise("1.2", "SELECT 2")
    course.write("sql/01.sql", solutions)
    course.write("class/ash/1.1.sql", "SELECT 1")
    course.write("class/ash/1.2.sql", "SELECT 2")

    def run_grade(*exercise_ids, code=0):
        return course(
            "grade", *exercise_ids, "--submissions", "class", "--csv", "marks.csv", code=code
        )

    return run_grade


def read_rows(course, path="marks.csv", delimiter=","):
    """Return the rows of the CSV file at `path` in `course`, split on `delimiter`."""
    with (course.root / path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_added_columns_rows_and_cells_are_preserved(course, grade, delimiter):
    rows = [
        ["Autumn term"],
        ["id", "learner", "solved", "exercise 1.1", "comment", "exercise 0.9"],
        ["17", "ash", "", "excused", 'late, "twice"\nsee mail', "solved", "untitled"],
        ["18", "left the class", "0", "wrong", "", ""],
    ]
    with (course.root / "marks.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    assert "1 cell with your own text" in grade().out
    rows[1] += ["", "exercise 1.2", "points", "learner id"]
    rows[2][2:3], rows[2][7:] = ["2"], ["solved", "1", ""]
    assert read_rows(course, delimiter=delimiter) == rows


def test_grading_one_exercise_preserves_other_columns(course, grade):
    grade()
    original_csv = course.read("marks.csv")
    grade("1.2")
    assert course.read("marks.csv") == original_csv and not list(course.root.glob("marks.*.csv"))


def test_changed_status_is_backed_up(course, grade):
    grade()
    course.edit("marks.csv", "2,solved,solved", "1,wrong,solved")
    edited_csv = course.read("marks.csv")
    assert "marks.before-1.csv" in grade().out
    assert course.read("marks.before-1.csv") == edited_csv
    assert read_rows(course)[1] == ["ash", "2", "solved", "solved", "2", ""]


@pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and POSIX modes")
def test_symlink_and_mode_are_preserved(course, grade):
    course.write("private/marks.csv", "learner,solved\nash,0\n")
    (course.root / "private/marks.csv").chmod(0o600)
    (course.root / "marks.csv").symlink_to("private/marks.csv")
    grade()
    assert (course.root / "marks.csv").is_symlink() and read_rows(course)[1][1] == "2"
    modes = {path.name: path.stat().st_mode & 0o777 for path in course.root.glob("private/*")}
    assert modes == {"marks.csv": 0o600, "marks.before-1.csv": 0o600}


def test_non_utf8_file_is_rejected_and_unchanged(course, grade):
    course.write("marks.csv", "learner,solved,note\nash,0,très bien\n".encode("cp1252"))
    files_before = course.read_files()
    assert "marks.csv:2: not UTF-8" in grade(code=2).err
    assert course.read_files() == files_before


def test_names_that_spreadsheets_convert_are_escaped(course, grade):
    convertible_names = ["may12", "Sept-2", "okt 3", "MARCH2020", "true", "12may"]
    plain_names = ["may", "maya12", "student12", "4711"]
    for name in convertible_names + plain_names:
        course.write(f"class/{name}/1.1.sql", "SELECT 1")
    grade()
    grade()
    names = sorted(row[0] for row in read_rows(course)[1:])
    assert names == sorted(["ash", *plain_names, *(f"'{name}" for name in convertible_names)])
