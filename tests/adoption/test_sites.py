"""Pages built by site generators and rewritten by formatters."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import format_settings, get_results, parse_rows

pytestmark = pytest.mark.external_tools

NODE_TOOLS = Path(os.environ.get("FILESLAB_NODE_TOOLS", "nowhere"))
requires_node = pytest.mark.skipif(not NODE_TOOLS.is_dir(), reason="FILESLAB_NODE_TOOLS is not set")
SCRIPT = """\
CREATE TABLE t AS FROM range(30) t(n);

--| name: all
SELECT n FROM t
ORDER BY n;

--| name: odd
SELECT {'a': 1} AS s, 'a_b *c* <d>  e' AS text, 'https://example.org/x' AS url;

--| exercise: 1.1
--| task: Return *each* `{n}` that is < 9, as {n} and __n__, see https://example.org/ for more:
--| task:
--| task: * first
--| task: * last
--| hint: Use `WHERE` or *not*.
SELECT n, n * 2 FROM t WHERE n < 9 ORDER BY n;
"""
FRONT_MATTER = "---\ntitle: One\n---\n\n"


def format_page(style, indent=""):
    """Return a page body with `style` ("md" or "mdx") markers, each line prefixed by `indent`."""

    def format_comment(text):
        return f"<!-- {text} -->" if style == "md" else f"{{/* {text} */}}"

    end_marker = format_comment("/fileslab")
    value_markers = [
        f"{format_comment(f'fileslab: value 1#odd.{column}')}{end_marker}"
        for column in ("s", "text", "url")
    ]
    lines = [f"It has {' and '.join(value_markers)}.", ""]
    for block in ("source 1#all", "output 1#all rows=3", "exercise 1.1 expected rows=2"):
        lines += [format_comment(f"fileslab: {block}"), end_marker, ""]
    return "".join(f"{indent}{line}".rstrip() + "\n" for line in lines)


@pytest.fixture
def site(course):
    course.write("sql/1.sql", SCRIPT)
    course.write("lessons/plain.md", FRONT_MATTER + format_page("md"))
    tabs = (
        f"!!! note\n\n{format_page('md', '    ')}"
        f'=== "A"\n\n    ??? tip "B"\n\n{format_page("md", " " * 8)}'
    )
    course.write("lessons/tabs.md", FRONT_MATTER + tabs)
    jsx_tabs = f'<Tabs>\n  <Tab label="A">\n\n{format_page("mdx", "    ")}  </Tab>\n</Tabs>\n'
    course.write("lessons/tags.mdx", FRONT_MATTER + jsx_tabs)
    course.write("lessons/plain.mdx", f'{FRONT_MATTER}import X from "x";\n\n{format_page("mdx")}')
    course.write(
        "lessons/quarto.qmd", f"{FRONT_MATTER}::: {{.callout-note}}\n\n{format_page('md')}:::\n"
    )
    course("update")
    return course


def test_markers_work_in_every_page_format(site):
    report = site("check").out
    assert re.findall(r"lessons/\S+  (.*)", report) == ["6 blocks"] * 3 + ["12 blocks", "6 blocks"]
    assert "<!--" not in site.read("lessons/plain.mdx")
    assert "fileslab:" not in site("read", "lessons/plain.mdx").out
    site.edit("sql/1.sql", "range(30)", "range(31)")
    assert site("check", code=1).out.count("output 1#all rows=3 is stale") == 6


def test_blocks_support_row_limit_and_expected_result(site):
    text = site.read("lessons/plain.md")
    assert parse_rows(text) == [["0"], ["1"], ["2"], ["·"], ["0", "0"], ["1", "2"], ["·", "·"]]
    assert "30 rows (3 shown)" in text
    site.edit("lessons/plain.md", "1.1 expected", "1.1 no-solution expected")
    site("update")
    assert "n * 2" not in site.read("lessons/plain.md")


def test_markers_in_code_blocks_are_reported_as_ignored(course):
    course.write("sql/1.sql", SCRIPT)
    course.write("lessons/a.md", "Text.\n\n" + format_page("md", "    "))
    course("update")
    [note] = get_results(course)["lessons/a.md"]["passed_over"]
    assert note == "6 markers in code, ignored (lines 3, 5, 8, 11)"
    assert note in course("check").out


def test_translation_directory_uses_custom_labels_and_preserves_manual_edits(site):
    site.write("lessons/fr/a.md", site.read("lessons/plain.md"))
    labels = 'lines = "lignes", hint = "Indice", solution = "Corrigé", exercise = "Exercice"'
    site.write("pyproject.toml", format_settings(f'words."lessons/fr" = {{ {labels} }}'))
    assert "1 written" in site("update").out
    french_page = site.read("lessons/fr/a.md")
    assert all(
        label in french_page for label in ("lignes 4-5", ">Indice<", ">Corrigé<", "**Exercice 1.1")
    )
    site.edit("lessons/fr/a.md", "Use `WHERE`", "Une longue remarque de l'auteur. Use `WHERE`")
    assert "manually written text" in site("update", code=2).out


def run_tool(site, *command):
    """Run `command` in the root of `site` and return its stdout and stderr."""
    process = subprocess.run(command, cwd=site.root, capture_output=True, encoding="utf-8")
    return process.stdout + process.stderr


@requires_node
@pytest.mark.parametrize(
    "tool",
    [
        ["prettier", "--write"],
        ["prettier", "--write", "--prose-wrap", "never"],
        ["markdownlint", "--fix"],
    ],
)
def test_formatted_pages_pass_check_and_are_unchanged_by_update(site, tool):
    site.write("post.md", "# A\n* x\n```sql\nSELECT 'a' AS b\n```\n```text\n```\n")
    site("update", "post.md")
    unformatted = site.read_files()
    pages = [path for path in unformatted if path.endswith((".md", ".mdx"))]
    run_tool(site, NODE_TOOLS / "node_modules" / ".bin" / tool[0], *tool[1:], *pages)
    formatted = site.read_files()
    assert formatted["lessons/plain.md"] != unformatted["lessons/plain.md"]
    assert site("check").out.count("6 blocks") == 4
    site("check", "post.md")
    site("update")
    assert site.read_files() == formatted
    site.edit("sql/1.sql", "Use `WHERE` or *not*.", "Filter.")
    site("update")
    site("check")


@requires_node
def test_mdx_compiler_accepts_pages(site):
    program = """import {compile} from '@mdx-js/mdx'; import {readFileSync} from 'node:fs';
        console.log(String(await compile(readFileSync(process.argv[1]))))"""
    site.write("lessons/list.mdx", f"- An item.\n\n{format_page('mdx', '  ')}")
    site.edit("sql/1.sql", "* first", "```sql\n--| task: SELECT {'a': 1}\n--| task: ```")
    site("update")
    for tool in ("prettier", "--write"), ("markdownlint", "--fix"):
        run_tool(site, NODE_TOOLS / "node_modules" / ".bin" / tool[0], tool[1], "lessons/list.mdx")
    for name in ("plain", "tags", "list"):
        command = ["node", "--input-type=module", "-e", program, site.root / f"lessons/{name}.mdx"]
        process = subprocess.run(command, cwd=NODE_TOOLS, capture_output=True, encoding="utf-8")
        assert process.returncode == 0, process.stderr
        assert "{'a': 1}" in process.stdout and "as {n} and" in process.stdout
        assert process.stdout.count('"language-text"') == 2


@pytest.mark.skipif(not find_spec("mkdocs"), reason="needs the sites extra")
def test_mkdocs_builds_pages(site):
    extensions = "[admonition, md_in_html, pymdownx.details, pymdownx.superfences, pymdownx.tabbed]"
    site.write(
        "mkdocs.yml", f"site_name: A\ndocs_dir: lessons\nmarkdown_extensions: {extensions}\n"
    )
    site.write("pyproject.toml", format_settings('source_url = "https://example.org/a"'))
    site.edit("sql/1.sql", "Use `WHERE`", "Try `WHERE`")
    site("update")
    assert "Documentation built" in run_tool(
        site, sys.executable, "-m", "mkdocs", "build", "--strict"
    )
    for name, expected_count in ("plain", 1), ("tabs", 2):
        html = site.read(f"site/{name}/index.html")
        assert html.count('href="https://example.org/a/sql/1.sql#L4-L5"') == expected_count
        assert html.count("30 rows (3 shown)") == html.count("<code>WHERE</code>") == expected_count
        assert "```" not in html and "&lt;!--" not in html
