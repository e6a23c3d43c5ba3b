"""Three model-written sample projects in third-party styles, adopted without restructuring."""

import shutil
from pathlib import Path

import pytest
from conftest import Course, format_settings, get_results

SAMPLES_DIRECTORY = Path(__file__).with_name("samples")


def copy_sample(tmp_path, name, *settings):
    """Return a copy of sample `name` in `tmp_path`, configured with the `settings` lines."""
    course = Course(shutil.copytree(SAMPLES_DIRECTORY / name, tmp_path / name))
    course.write("pyproject.toml", format_settings(*settings))
    return course


def read_sql_without_directives(course):
    """Return the non-directive lines of each .sql file in `course`, keyed by path."""
    scripts = {path: course.read(path) for path in course.read_files() if path.endswith(".sql")}
    return {
        path: [line for line in text.split("\n") if not line.startswith("--|")]
        for path, text in scripts.items()
    }


def test_university_course_with_data_in_script_directories(tmp_path):
    course = copy_sample(tmp_path, "university", 'scripts = ["week*/*.sql"]', 'workdir = "script"')
    before = read_sql_without_directives(course)
    assert course("update", "--review", stdin="a\n" * 6).out.count("1 directive") == 2
    assert read_sql_without_directives(course) == before
    assert [result["status"] for result in get_results(course).values()] == ["passed"] * 4
    course("audit")
    course.edit("data/harvests.csv", ",A1,", ",A2,")
    assert get_results(course)["week02/lab.sql"]["status"] == "failed"


def test_book_with_one_readme_per_chapter(tmp_path):
    course = copy_sample(
        tmp_path, "book", 'scripts = ["chapters/*/README.md"]', 'workdir = "script"'
    )
    before = course.read_files()
    assert "3 passed" in course("check").out
    course("update")
    course("audit")
    assert course.read_files() == before


@pytest.mark.parametrize(
    ("chapter", "old", "new"),
    [
        ("01-first-queries", "berths  bigint ", "berths  varchar"),
        ("01-first-queries", "12 rows", "13 rows"),
        ("02-grouping", "54 rows", "55 rows"),
        ("03-joins-and-files", "Bow ramp", "Aft ramp"),
        ("03-joins-and-files", "2024-11-03", "2024-11-04"),
    ],
)
def test_any_mismatch_in_box_copied_from_cli_is_detected(tmp_path, chapter, old, new):
    course = copy_sample(
        tmp_path, "book", 'scripts = ["chapters/*/README.md"]', 'workdir = "script"'
    )
    course.edit(f"chapters/{chapter}/README.md", old, new)
    assert course("check", chapter, code=1).out.count("this output is stale") == 1
    course("update", chapter)
    course("check", chapter)


def test_bilingual_mdx_site(tmp_path):
    course = copy_sample(
        tmp_path,
        "site",
        'scripts = ["code/duckdb/*.sql"]',
        'pages = ["src/content/docs/**/*.mdx"]',
        'inputs = ["code/duckdb/data"]',
        'source_url = "https://example.org/site/blob/main"',
        'words."src/content/docs/fr" = { lines = "lignes" }',
    )
    before, script = read_sql_without_directives(course), "code/duckdb/02-join-and-remote.sql"
    course.edit(script, "SELECT place,", "--| name: wettest\nSELECT place,")
    page = "src/content/docs/fr/join-and-remote.mdx"
    for kind, language in ("source", "sql"), ("output", "text"):
        prefix, _, suffix = course.read(page).partition(f"    ```{language}\n")
        block_opening = (
            f"    {{/* fileslab: {kind} 02-join-and-remote#wettest */}}\n    ```{language}\n"
        )
        suffix_with_end_marker = suffix.replace("    ```\n", "    ```\n    {/* /fileslab */}\n", 1)
        course.write(page, (prefix + block_opening + suffix_with_end_marker).encode())
    assert "needs: network" in course("update", "--review", stdin="a\n" * 6).out
    assert read_sql_without_directives(course) == before
    assert f"lignes 10-13](https://example.org/site/blob/main/{script}#L10-L13)" in course.read(
        page
    )
    assert "4 statements skipped" in course("check").out
    course.edit(page, "24.6", "24.7")
    assert get_results(course)[page]["status"] == "failed"
