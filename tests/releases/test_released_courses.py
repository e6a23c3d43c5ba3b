"""Each directory here is a course that one release wrote. It must open whole in every later one."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import Course

from fileslab.services.drafts import DraftStore


def copy_course(version, directory):
    """Return a copy, in `directory`, of the course that release `version` wrote."""
    return Course(shutil.copytree(Path(__file__).with_name(version), directory / "course"))


@pytest.fixture
def released_course(tmp_path):
    return copy_course("0.1.0", tmp_path)


@pytest.fixture
def course_0_2(tmp_path):
    return copy_course("0.2.0", tmp_path)


def test_released_goldens_and_pages_pass_and_are_unchanged_by_update(released_course):
    before = released_course.read_files()
    assert "seal" in released_course.read("sql/expected/02-long.txt")
    assert json.loads(released_course("check", "--json").out)["version"] == 1
    released_course("update")
    assert released_course.read_files() == before


def test_released_digests_detect_single_row_change(released_course):
    released_course.edit("data/odd.csv", "0", "9")
    [result] = json.loads(released_course("check", "02", "--json", code=1).out)["results"]
    assert (
        len(result["findings"])
        == released_course.read("sql/expected/02-long.txt").count("digest")
        == 6
    )


def test_released_answers_are_still_correct(released_course):
    assert "1 of 1 solved" in released_course("list").out


def test_format_2_passes_unchanged_and_still_catches_a_change(course_0_2):
    before = course_0_2.read_files()
    assert before["sql/expected/01-sales.txt"].startswith(b"fileslab golden 2,")
    course_0_2("check")
    course_0_2("update")
    assert course_0_2.read_files() == before
    course_0_2.edit("sql/01-sales.sql", "cents * i / 7", "cents * i / 7 + (i = 250)::INTEGER * 999")
    assert "the digest of the 1,500 rows differs" in course_0_2("check", code=1).out


def test_checksum_from_0_2_lets_update_shorten_a_task(course_0_2):
    course_0_2.edit("sql/01-sales.sql", ", in any order", "")
    course_0_2("update")
    assert "in any order" not in course_0_2.read("lessons/01-sales.md")


def test_answers_and_drafts_from_0_2_open(course_0_2):
    assert "1 of 2 solved" in course_0_2("list").out
    drafts = DraftStore(course_0_2.root)
    assert drafts.read_state("1.2", "answers/1.2.sql").text == "SELECT count(*) -- unfinished"
    assert drafts.read_state("scratch").text == "FROM sales -- scratch notes"
