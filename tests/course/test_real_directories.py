"""Real-world variations of directories, settings and pages."""

import subprocess
import sys

import pytest
from conftest import format_settings, parse_rows

requires_symlinks = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks")


@pytest.mark.parametrize("workdir", ["course", "script"])
def test_system_files_are_not_inputs(directory, workdir):
    directory.write(
        "pyproject.toml", format_settings('scripts = ["*.sql"]', f'workdir = "{workdir}"')
    )
    directory.write("01.sql", "FROM glob('data/**')")
    names = """a.csv .DS_Store ._a.csv Thumbs.db Desktop.ini __MACOSX/b.csv .~lock.a.csv# ~$a.xlsx
        .a.csv.swp .ipynb_checkpoints/a-checkpoint.csv"""
    for name in names.split():
        directory.write(f"data/{name}", "a\n1\n")
    assert parse_rows(directory("run", "01").out) == [["data/a.csv"]]


@pytest.mark.parametrize(
    "toml",
    [
        '[tool]\nfileslab.scripts = ["a.sql"]',
        'tool.fileslab.scripts = ["a.sql"]',
        '[tool]\nfileslab = { scripts = ["a.sql"] }',
        '[tool."fileslab"]\nscripts = ["a.sql"]',
    ],
)
def test_settings_are_found_in_any_toml_syntax(directory, toml):
    directory.write("pyproject.toml", toml)
    directory.write("a.sql", "SELECT 7")
    assert parse_rows(directory("run", "a").out) == [["7"]]


def test_settings_header_in_toml_string_is_ignored(directory):
    directory.write("pyproject.toml", 'text = """\n[tool.fileslab]\n"""')
    assert "no course here" in directory("check", code=2).err


def test_utf_16_settings_report_encoding_error(directory):
    directory.write("pyproject.toml", format_settings('scripts = ["a.sql"]').encode("utf-16"))
    assert "pyproject.toml:1: not UTF-8" in directory("check", code=2).err


@requires_symlinks
@pytest.mark.parametrize(
    "links",
    [{"a": "."}, {"a": ".."}, {"a": "a"}, {"a": "b", "b": "a"}, {"x/a": "../y", "y/b": "../x"}],
)
def test_symlink_loop_is_reported(course, links):
    course.write("sql/01.sql", "SELECT 1")
    for name, target in links.items():
        (link := course.root / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    report = course("check", code=2).text
    assert "symlink loop: " in report and "free space" not in report


@pytest.mark.parametrize(
    "page",
    [
        "The *first* `lesson`\n===\n\n```sh\n# install first\n```\n",
        "The first lesson\n---\n\nText.\n",
        "```sh\n" + "# install first\n" * 50 + "```\n\n# The [first](a.md) lesson #\n",
        "<!--\n# draft\n-->\n# The first lesson\n\n```yaml\ntitle: other\n```\n",
        "---\n# a comment\ntitle: 'The first lesson'\n---\nText.\n",
    ],
)
def test_title_is_the_heading_without_markup(course, page):
    course.write("sql/01-a.sql", "SELECT 1")
    course.write("lessons/01-a.md", page)
    assert course("list").out == "The first lesson\n"


def test_print_parses_its_arguments_like_the_cli(course):
    script = r"""
.print "\nPart \"one\""
.print a\nb 'c\nd' "e\\f" "\101\q" it's
.print "a""b" x"y z"
.print "unclosed\n end
.print "\303\251\0x" \"z\"
""".lstrip()
    cli_command = [sys.executable, "-m", "duckdb_cli", "-no-init"]
    expected = subprocess.run(
        cli_command, input=script.encode(), capture_output=True
    ).stdout.decode()
    course.write("sql/01.sql", script)
    course("update")
    entries = course.read("sql/expected/01.txt").split("\n== text\n")[1:]
    assert "".join(entries) == expected.replace("\r\n", "\n")
