"""Markdown files that serve as both script and golden."""

import json

import pytest
from conftest import format_settings, get_diagnostics, get_results, parse_rows

BOX_TEMPLATE = "┌───────┐\n│   n   │\n│ int32 │\n├───────┤\n│     {} │\n└───────┘\n"


def format_example(sql, output="", language="text"):
    """Return a fence containing `sql`, followed by a `language` fence containing `output`."""
    return f"```sql\n{sql}\n```\n\n```{language}\n{output}```\n\n"


def test_stale_output_and_failed_query_are_reported_with_line_numbers(directory):
    post = (
        "# A post\n\n"
        + format_example("SELEC 1;")
        + format_example("SELECT 1 AS n", BOX_TEMPLATE.format(2))
    )
    directory.write("blog/post.md", post)
    query_diagnostic, output_diagnostic = get_diagnostics(directory, "blog/post.md", code=1)[
        "blog/post.md"
    ]
    assert query_diagnostic.startswith("blog/post.md:4 failed") and "LINE 4" in query_diagnostic
    assert (
        output_diagnostic.startswith("blog/post.md:14 this output is stale")
        and "expected 2, got 1" in output_diagnostic
    )
    directory("update", "blog/post.md", code=1)
    assert directory.read("blog/post.md") == post.replace(" 2 │", " 1 │")


def test_update_changes_only_boxes(directory):
    directory.write("data/t.csv", "n\n7\n")
    parts = [
        "\ufeff---\ntitle: x\n---\n\n",
        "```SQL title='a'\nCREATE TABLE t AS FROM 'data/t.csv'\n```\n\n",
        format_example("SELECT 0; SELECT n::INT AS n FROM t; SET threads = 1;", "{0}"),
        "```sql\nFROM t;\n```\n\nNo output is shown.\n\n",
        format_example("FROM t;", "Guess what this gives.\n"),
        format_example("FROM t;", language="python"),
        "> 1. ```sql\n>    SELECT 7 AS n\n>    ```\n>    ~~~text\n{1}>    ~~~\n",
    ]
    post = "".join(parts).replace("\n", "\r\n")
    box = BOX_TEMPLATE.format(7).replace("\n", "\r\n")
    quoted_box = "".join(f">    {line}" for line in box.splitlines(keepends=True))
    directory.write("post.md", post.format(box.replace("7", "6"), "").encode())
    directory("update", "post.md")
    assert directory.read("post.md") == post.format(box, quoted_box)
    assert "1 output not compared (line 32)" in directory("check", "post.md").out
    assert set(directory.read_files()) == {"data/t.csv", "post.md"}


def test_stale_box_with_extra_text_is_reported_and_not_overwritten(directory):
    post = format_example("SELECT 1 AS n", BOX_TEMPLATE.format(2) + "That took no time.\n")
    directory.write("post.md", post)
    assert "update does not overwrite it" in directory("update", "post.md", code=1).out
    assert directory.read("post.md") == post


def test_box_after_prose_is_compared(directory):
    directory.write(
        "post.md", f"```sql\nSELECT 1 n;\n```\n\nThis gives:\n\n```\n{BOX_TEMPLATE.format(2)}```\n"
    )
    [diagnostic] = get_diagnostics(directory, "post.md", code=1)["post.md"]
    assert diagnostic.startswith("post.md:7 this output is stale")


@pytest.mark.parametrize(
    ("filename", "marker"),
    [("a.md", "<!-- fileslab: skip -->"), ("a.mdx", "{/* fileslab: skip */}")],
)
def test_skip_marker_excludes_next_fence(directory, filename, marker):
    directory.write(
        filename,
        format_example("SELECT 1 AS n", BOX_TEMPLATE.format(1))
        + f"{marker}\n\n"
        + format_example("SELECT <x>"),
    )
    assert "1 fence not run (line 16)" in directory("check", filename).out
    directory.write(filename, f"{marker}\nWords.\n" + format_example("SELECT 1"))
    assert "has no fence below it" in directory("check", filename, code=2).out


def test_post_without_sql_fence_fails(directory):
    directory.write("post.md", "```psql\nSELECT 1;\n```\n")
    assert "no sql fence" in directory("check", "post.md", code=1).out


def test_directives_masks_and_audit_work_as_in_sql_file(directory):
    size_query = "SELECT sum(total_compressed_size) AS bytes FROM parquet_metadata('out/a.parquet')"
    post = format_example("--| mask: r\nSELECT random() AS r")
    post += format_example("--| tolerance: 1e-2\nSELECT 1.0001::DOUBLE AS x")
    post += format_example("--| error: Conversion Error\nSELECT 'x'::INT")
    post += format_example(f"COPY (FROM range(9000)) TO 'out/a.parquet';\n{size_query}")
    post += format_example("EXPLAIN FROM range(3) a JOIN range(4) b USING (range)")
    directory.write("post.md", post)
    directory("update", "post.md")
    [size] = parse_rows(directory.read("post.md"))[2]
    directory.edit("post.md", f" {size} ", f" {int(size) + 9} ")
    directory.edit("post.md", " 1.0001 │", " 1.0002 │")
    assert "5 outputs" in directory("check", "post.md").out
    directory("audit", "post.md")
    directory.edit("post.md", "string 'x'", "string 'y'")
    assert "this output is stale" in directory("check", "post.md", code=1).out
    directory.write(
        "post.md", "\n" + format_example("SELECT range % 3 AS n FROM range(9) GROUP BY 1")
    )
    assert "post.md:3" in directory("audit", "post.md", code=1).out


def test_truncated_box_is_compared_and_stays_truncated(directory):
    box = (
        "┌───┐\n│ n │\n│ int64 │\n├───┤\n│ 0 │\n│ · │\n│ · │\n│ 99 │\n└───┘\n 100 rows (2 shown)\n"
    )
    post = format_example("FROM range(100) t(n)", box)
    directory.write("post.md", post)
    directory("check", "post.md")
    for old, new in ("│ 99", "│ 98"), ("100 rows", "101 rows"), ("int64", "int32"):
        directory.write("post.md", post.replace(old, new))
        directory("check", "post.md", code=1)
    directory("update", "post.md")
    assert parse_rows(directory.read("post.md")) == [["0"], ["·"], ["·"], ["99"]]


def test_quarto_cell_options_are_not_parsed_as_directives(directory):
    cells = "```{sql}\n--| label: a\n--| error: true\nSELECT 1 AS n\n```\n```text\n```\n"
    directory.write("post.qmd", cells + "```{sql}\n#| eval: false\nSELECT nope\n```\n")
    directory("update", "post.qmd")
    assert parse_rows(directory.read("post.qmd")) == [["1"]]


def test_quarto_cell_keeps_directive_whose_value_has_boolean_prefix(directory):
    cell = "```{sql}\n--| mask: true_size\nSELECT random() AS true_size\n```\n```text\n```\n"
    directory.write("post.qmd", cell)
    directory("update", "post.qmd")
    directory("check", "post.qmd")


def test_truncated_unordered_result_is_unverified(directory):
    directory.write("post.md", "```sql\n--| order: any\nFROM range(5000);\n```\n```text\n```\n")
    directory("update", "post.md")
    assert "1 result unverified (line 5)" in directory("check", "post.md").out


def test_only_markdown_outside_course_pages_runs_as_script(course):
    course.write("sql/a.sql", "SELECT 1;")
    for name in ("lessons/a.md", "notes.md"):
        course.write(name, format_example("SELECT nope"))
    course("update")
    assert "Binder" not in course("check", "lessons/a.md", code=None).text
    assert "Binder" in course("check", "notes.md", code=1).out


def test_chapters_support_read_exercises_and_value_markers(directory):
    directory.write(
        "pyproject.toml", format_settings('scripts = ["*/README.md"]', 'workdir = "script"')
    )
    directory.write("1-a/t.csv", "n\n1\n5\n")
    directory.write(
        "1-a/README.md", format_example("CREATE TABLE t AS FROM 't.csv'; SELECT 3 AS n")
    )
    value_marker = "Up to <!-- fileslab: value README#most --><!-- /fileslab -->.\n\n"
    exercise = "--| exercise: 2.1\n--| task: Sum.\nSELECT sum(n) FROM t"
    directory.write(
        "2-b/README.md",
        value_marker
        + format_example("--| name: most\nSELECT max(n) FROM t")
        + format_example(exercise),
    )
    assert ".read ../1-a/README.md" in directory("check", "2", code=1).out
    directory.edit(
        "2-b/README.md", value_marker, value_marker + "```sql\n.read ../1-a/README.md\n```\n"
    )
    directory("update")
    assert "-->5<!--" in directory.read("2-b/README.md")
    assert parse_rows(directory.read("2-b/README.md")) == [["5"], ["6"]]
    assert list(get_results(directory)) == ["1-a/README.md", "2-b/README.md"]
    directory.write("answers/2.1.sql", "SELECT max(n) + min(n) FROM t")
    [grade] = json.loads(directory("grade", "--json", code=1).out)["results"]
    assert grade["reason"] == "counterexample"


def test_review_adds_error_directive_inside_indented_fence(directory):
    directory.write("post.md", '!!! note "Try"\n\n    ```sql\n    SELECT nope;\n    ```\n')
    directory("update", "--review", "post.md", stdin="a\n")
    assert "\n    --| error: Binder Error\n    SELECT nope;\n" in directory.read("post.md")


@pytest.mark.parametrize(
    ("sql", "text", "code"),
    [
        ("SELECT 1 AS n", BOX_TEMPLATE.format(1).replace("1 │", "1 │  <- a note"), 0),
        ("SELECT 2 AS n", BOX_TEMPLATE.format(1).replace("1 │", "1 │  <- a note"), 1),
        ("CREATE TABLE t (a INT)", "┌───┐\n│ t │\n├───┤\n│ a │\n└───┘\n", 0),
        ("CREATE TABLE t (a INT)", BOX_TEMPLATE.format(1), 1),
        ("SELECT 1 AS n", "┌───────┐\n│ disk  │\n└───────┘\n", 0),
        ("SELECT 1 AS n", "┌───┬───┐\n│ a │ b │\n├───┼───┤\n│ c │ d │\n└───┴───┘\n", 0),
        ("SELECT 1 AS n", "┌──────┐\n│ runs │\n│ (all) │\n├──────┤\n│ id │\n└──────┘\n", 0),
        ("SELECT 1 AS n", "┌───┐\n│ n │\n├───┤\n│ id │\n└───┘\n", 1),
        ("EXPLAIN SELECT 1", "┌──────┐\n│ SCAN │\n└──┬───┘\n┌──┴───┐\n│ JOIN │\n└──────┘\n", 0),
        ("EXPLAIN SELECT 1", "├── a scan, in my own words\n", 0),
    ],
)
def test_notes_and_diagrams_are_never_overwritten(directory, sql, text, code):
    directory.write("post.md", format_example(sql, text))
    directory("update", "post.md", code=code)
    assert directory.read("post.md") == format_example(sql, text)


def test_unexecuted_sql_fences_and_uncompared_boxes_are_reported(directory):
    failing_fence = "```sql\nSELECT nope;\n```\n\n"
    post = (
        f"```sql\nSELECT 1;\n```\n\n<div markdown>\n{failing_fence}"
        "```duckdb\nSELECT nope;\n```\n\nSo:\n\n"
    )
    directory.write("post.md", f"{post}    ┌──┐\n\n```sql\n.quit\n```\n\n{failing_fence}")
    assert get_results(directory, "post.md")["post.md"]["passed_over"] == [
        "3 fences not run (lines 6, 10, 22)",
        "1 output not compared (line 16)",
    ]
    directory.write("post.md", failing_fence.replace("sql", ' { title="a.py" .sql }'))
    directory("check", "post.md", code=1)


def test_cells_resembling_footer_are_parsed_as_cells(directory):
    directory.write("post.md", format_example("FROM (VALUES ('2 rows'), ('0 rows')) t(a)"))
    directory("update", "post.md")
    directory("check", "post.md")


def test_source_links_within_post_converge_in_one_update(directory):
    link = "<!-- fileslab: source post#n -->\n<!-- /fileslab -->\n\n"
    directory.write(
        "post.md", link + format_example("SELECT 1") + format_example("--| name: n\nSELECT 2")
    )
    directory("update", "post.md")
    directory("check", "post.md")
