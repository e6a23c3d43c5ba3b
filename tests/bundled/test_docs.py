"""Executes the manual: writes each page's files and runs its commands, in order."""

import re
import shlex
import subprocess
import sys
import sysconfig
from dataclasses import fields

import click
import pytest
from conftest import REPOSITORY, build_environment

from fileslab.cli import program
from fileslab.core.directive_syntax import DIRECTIVE_SYNTAX
from fileslab.course.settings import Settings

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
LESSONS = sorted((REPOSITORY / "lessons").glob("*.md"))
CODE_BLOCK_PATTERN = re.compile(
    r"(?:`([\w./-]+)`[^`\n]*:\n\n)?^(```+)(\w+)\n(.*?)^\2$", re.DOTALL | re.M
)
REFERENCE = (REPOSITORY / "docs/reference.md").read_text(encoding="utf-8")


def read_page(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="the commands run in bash")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in read_page(page)], ids=lambda page: page.name
)
def test_console_commands_print_documented_output(course, page):
    course("init", "demo")
    directory = course.root / "demo"
    search_path = f"{sysconfig.get_path('scripts')}:{build_environment()['PATH']}"
    for file_name, _, language, text in CODE_BLOCK_PATTERN.findall(read_page(page)):
        if "/" in file_name or language == "markdown":
            (directory / file_name).write_text(text, encoding="utf-8")
        for step in text.removeprefix("$ ").split("\n$ ") if language == "console" else []:
            command, _, expected_output = step.partition("\n")
            if command.startswith("cd "):
                directory /= command[3:]
                continue
            process = subprocess.run(
                ["bash", "-c", command],
                cwd=directory,
                env=build_environment(PATH=search_path),
                capture_output=True,
                encoding="utf-8",
            )
            assert process.returncode == ("FAIL" in expected_output), (
                command,
                process.stdout,
                process.stderr,
            )
            assert expected_output.strip() in ("", process.stdout.strip())


@pytest.mark.parametrize("page", PAGES + LESSONS, ids=lambda page: page.name)
def test_documented_commands_parse_and_links_resolve(page):
    text = read_page(page)
    for command_line in re.findall(r"(?m)(?:`|^)fileslab ([^`#\n]+)", text):
        name, *arguments = shlex.split(command_line)
        if (
            name not in ("golden", "--help")
            and command_line[-1] != ","
            and " and " not in command_line
        ):
            program.commands[name].make_context(name, arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)(?:#([a-z][a-z0-9-]+))?[^)]*\)", text):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read_page(page.parent / target))
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ]


def test_reference_documents_every_command_option_directive_and_setting():
    commands = program.commands.values()
    options = [
        parameter.opts[0]
        for command in commands
        for parameter in command.params
        if isinstance(parameter, click.Option)
    ]
    rows = [
        *program.commands,
        *(f"{key}:" for key in DIRECTIVE_SYNTAX),
        *(field.name for field in fields(Settings)),
    ]
    assert [option for option in options if option not in REFERENCE] == []
    assert [row for row in rows if f"| `{row}" not in REFERENCE] == []


def test_architecture_names_existing_files_and_definitions():
    text = " ".join(read_page(REPOSITORY / "docs/architecture.md").split())

    def resolve_path(path):
        return REPOSITORY / ("" if path.startswith(("tests/", "tools/")) else "src/fileslab") / path

    paths = re.findall(r"`([\w/]+\.py)`", text)
    assert [path for path in paths if not resolve_path(path).is_file()] == []
    references = re.findall(r"(\w+)` in `([\w/]+\.py)`", text)
    assert len(references) > 30
    for name, path in references:
        assert re.search(rf"(?m)(def |class |^){name}\b", read_page(resolve_path(path))), name
