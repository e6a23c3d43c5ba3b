"""A class's files as platforms export them, and the marks, feedback and review that result."""

import csv
import json
import re
import zipfile
from io import BytesIO

import pytest
from conftest import Course, format_exercise

from fileslab.core.errors import CourseError
from fileslab.course.discovery import find_course
from fileslab.course.exercises import list_exercises
from fileslab.submissions import archives
from fileslab.submissions.answers import LearnerAnswers
from fileslab.submissions.layouts import find_submissions, list_files

RIGHT, COUNT = "SELECT id FROM jobs WHERE seconds >= 60", "SELECT count(*) FROM jobs"
WRONG, FRAGILE = RIGHT.replace(">=", ">"), f"{RIGHT} AND seconds <= 140"
METADATA_ENTRY = "submission_{0}:\n  :submitters:\n  - :name: {1}\n    :sid: '{0:04}'\n"


@pytest.fixture
def jobs_course(course):
    course.write("data/jobs.csv", "id,seconds\n1,30\n2,75\n3,140\n")
    exercises = format_exercise("1.1", f"--| points: 2.5\n{RIGHT}") + format_exercise("1.10", COUNT)
    course.write("sql/01.sql", f"CREATE TABLE jobs AS FROM 'data/jobs.csv';\n{exercises}")
    return course


def build_zip(files):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def match_files(course, files):
    """Return the code of each answer among one learner's `files`, and the paths that are unread."""
    for path, content in files.items():
        course.write(f"../learner/{path}", content)
    loaded, directory = find_course(course.root), course.root.parent
    exercises = list_exercises(loaded)[0]
    found = LearnerAnswers(
        loaded, exercises, list_files(directory / "learner"), archives.Extractor(directory)
    )
    answers = {item.id: [part.code for part in found.read_answer(item)] for item in exercises}
    return {name: codes for name, codes in answers.items() if codes}, list(found.unread_files)


@pytest.mark.parametrize(
    "path",
    [
        "ann/1.1.sql",
        "1.1 (1).sql",
        "1.1.sql.sql",
        "1_1.sql",
        "1.1-2.sql",
        "Ex 1-1.SQL",
        "1.1.txt",
        "1.1.sql (1).txt",
    ],
)
def test_answer_is_found_under_another_name(jobs_course, path):
    files = {path: RIGHT, "answers/1.10.sql": "-- Exercise 1.10", "README.md": "Notes from class."}
    assert match_files(jobs_course, files) == ({"1.1": [RIGHT]}, [])


def test_file_of_several_answers_is_split_at_its_comments(jobs_course):
    text = f"-- Ann\n-- Exercise 1.10: count\n{COUNT}\n/* 1.1 */\n-- 1.10 minutes\n{RIGHT};"
    assert match_files(jobs_course, {"homework.sql": text}) == (
        {"1.1": [RIGHT], "1.10": [COUNT]},
        [],
    )


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("homework.sql", RIGHT),
        ("homework.sql", f"-- Exercise 7.7\n{RIGHT}"),
        ("homework.sql", f"-- Exercise 1.1\n{RIGHT}".encode("utf-16")),
        ("notes.md", RIGHT.lower()),
        ("1.1.py", "print(1)"),
        ("answers.docx", b"PK"),
        ("broken.zip", b"PK"),
        ("sql/01.sql", RIGHT),
    ],
)
def test_file_that_may_hold_an_answer_is_named(jobs_course, path, content):
    assert match_files(jobs_course, {path: content}) == ({}, [path])


def test_two_answers_must_be_the_same(jobs_course):
    assert match_files(jobs_course, {"1.1.sql": RIGHT, "1.1 (1).sql": f"{RIGHT}\n"})[0]
    with pytest.raises(CourseError, match="are different answers"):
        match_files(jobs_course, {"1.1 (1).sql": WRONG})


def test_learners_with_one_name_and_anonymous_ones_are_told_apart(tmp_path):
    names = [
        "lee_1_7_a.sql",
        "lee_LATE_2_8_a.sql",
        "lee_2_text.html",
        "LATE_anon_x9Z_9_1_1.sql",
        "roster.txt",
    ]
    for name in names:
        Course(tmp_path).write(name, "")
    submissions, other_files = find_submissions(tmp_path, is_extracted=False)
    assert {item.name: sorted(item.files) for item in submissions} == {
        "anon_x9Z": ["1_1.sql"],
        "lee (1)": ["a.sql"],
        "lee (2)": ["a.sql", "text.html"],
    }
    assert other_files == [tmp_path / "roster.txt"]


@pytest.mark.parametrize("path", ["../a.sql", "/a.sql", "a/../../a.sql", "C:\\a.sql", "..\\a.sql"])
def test_zip_with_a_path_outside_it_writes_nothing(tmp_path, path):
    (file := tmp_path / "a.zip").write_bytes(build_zip({"ann/1.1.sql": RIGHT, path: RIGHT}))
    with pytest.raises(CourseError, match="outside its directory"):
        archives.Extractor(tmp_path).extract(file)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 3), ("MAX_BYTES", 300)])
def test_limits_apply_to_all_zip_files_together(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archives, limit, value)
    (file := tmp_path / "a.zip").write_bytes(build_zip({"a": "x" * 100, "b": "x" * 100}))
    (extractor := archives.Extractor(tmp_path)).extract(file)
    with pytest.raises(CourseError, match="exceeds the limit"):
        extractor.extract(file)


@pytest.mark.parametrize(
    ("path_template", "id_template"),
    [
        ("{name}_LATE_{number}_50{number}_1.1-2.sql", "{number}"),
        ("{name}_{number}_assignsubmission_file/answers.zip", "{number}"),
        ("assignment_7_export/submission_{number}/1.1.sql", "'{number:04}"),
        ("homework-submissions/{name}/answers/1.1.sql", ""),
    ],
    ids=["canvas", "moodle", "gradescope", "classroom"],
)
def test_export_of_sixty_learners_gives_marks_and_feedback(jobs_course, path_template, id_template):
    learners, files = {number: f"learner{number}" for number in range(1, 61)}, {}
    for number, name in learners.items():
        path, answer = path_template.format(name=name, number=number), [WRONG, RIGHT][number % 2]
        files[path] = build_zip({"1.1.sql": answer}) if path.endswith(".zip") else answer
        if not id_template:
            files[path.replace("answers/1.1", "sql/01")] = jobs_course.read("sql/01.sql")
    if "export" in path_template:
        metadata = "".join(METADATA_ENTRY.format(*item) for item in learners.items())
        files["assignment_7_export/submission_metadata.yml"] = metadata
    jobs_course.write("export.zip", build_zip(files))
    jobs_course("grade", "--submissions", "export.zip", "--csv", "m.csv", "--feedback", "back")
    rows = csv.DictReader(jobs_course.read("m.csv").removeprefix("\ufeff").splitlines())
    assert {row["learner"]: (row["learner id"], row["points"]) for row in rows} == {
        name: (id_template.format(number=number), ["0", "2.5"][number % 2])
        for number, name in learners.items()
    }
    assert jobs_course.read("back/learner1.txt").startswith("learner1: 2.5 of 3.5 points")
    assert re.search(r"(?s)0 of 2.5 points.*made-up.* 60", jobs_course.read("back/learner2.txt"))


def test_unread_file_fails_the_command_and_is_named_everywhere(jobs_course):
    jobs_course.write("class/ann/mine.sql", RIGHT)
    jobs_course.write("class/stray.sql", RIGHT)
    jobs_course.write("back/ann.txt", "Well done. Your teacher")
    assert (
        "ann: mine.sql was not read"
        in jobs_course("grade", "--submissions", "class", "--feedback", "back", code=1).out
    )
    assert "mine.sql was not read" in jobs_course.read("back/ann.txt")
    assert jobs_course.read("back/ann.before-1.txt") == "Well done. Your teacher"
    report = json.loads(jobs_course("grade", "--submissions", "class", "--json", code=1).out)
    assert [(item["learner"], item["path"]) for item in report["unread"]] == [
        ("ann", "mine.sql"),
        (None, "stray.sql"),
    ]


def test_review_groups_answers_and_its_reject_line_settles_them(jobs_course):
    answers = [FRAGILE, f"-- mine\n{FRAGILE.replace(' AND', '\nand')}", WRONG, RIGHT]
    for index, answer in enumerate(answers):
        jobs_course.write(f"class/learner{index}/1.1.sql", answer)
    report = jobs_course("grade", "1.1", "--submissions", "class").out
    assert "3 of 4 answers right, 2 of them fragile\n   2  Fragile." in report
    assert "By learner0, learner1" in report and report.count("--| reject: ") == 2
    directive = re.search(r"--\| reject: .*", report)[0]
    jobs_course.edit("sql/01.sql", "--| points:", f"{directive}\n--| points:")
    assert "1 of 4 answers right\n" in jobs_course("grade", "1.1", "--submissions", "class").out


def test_gradescope_results_have_scores_and_plain_text(jobs_course):
    jobs_course.write("submission/1_1.sql", RIGHT)
    jobs_course.write("submission/1.10.sql", "SELECT '<script>x</script>'")
    jobs_course("grade", "--submissions", "submission", "--gradescope", "results/results.json")
    results = json.loads(jobs_course.read("results/results.json"))
    scores = [
        (test["number"], test["score"], test["max_score"], test["status"])
        for test in results["tests"]
    ]
    assert scores == [("1.1", 2.5, 2.5, "passed"), ("1.10", 0, 1, "failed")]
    assert results["test_output_format"] == "text" and "<script>" in results["tests"][1]["output"]
    jobs_course("grade", "--gradescope", "own.json")
    assert json.loads(jobs_course.read("own.json"))["output"] == "0 of 3.5 points"


def test_teachers_own_points_column_is_kept(jobs_course):
    jobs_course.write("class/ann/1.1.sql", RIGHT)
    jobs_course.write("m.csv", "learner,solved,points\nann,1,17\n")
    for _ in range(2):
        jobs_course("grade", "1.1", "--submissions", "class", "--csv", "m.csv")
        assert jobs_course.read("m.csv").splitlines()[1] == "ann,1,17,solved,2.5,"
