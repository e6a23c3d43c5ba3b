"""Load the statements of a script, including those of the files that it names in `.read`."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from fileslab.core.errors import CourseError
from fileslab.core.filesystem import read_text
from fileslab.core.models import (
    KnownAnswer,
    Script,
    SourceLocation,
    Statement,
    is_markdown,
    is_python,
)
from fileslab.course.directives import Directive, parse_name_lists
from fileslab.course.layout import Course
from fileslab.course.split import (
    DotCommand,
    ScriptElement,
    UnclosedCommentError,
    split_python,
    split_sql,
)
from fileslab.sql.lexer import tokenize

if TYPE_CHECKING:
    from fileslab.markdown.examples import Example

type FileReader = Callable[[str], str | None]
"""Returns the text of a file that `.read` names, or None if there is no such file."""
MAX_STATEMENTS = 100_000
MAX_READS = 1000
_MAX_READ_DEPTH = 50
_DISPLAY_COMMANDS = """
    auto_format bail binary changes columns decimal_sep display_colors echo header headers highlight
    highlight_colors highlight_errors highlight_mode highlight_results large_number_rendering
    maxbytes maxcellwidth maxrows maxwidth mode multiline nullvalue pager progress_bar prompt
    render_completion render_errors rows separator singleline startup_text thousand_sep timer width
"""


class _MissingIncludeError(CourseError):
    """A `.read` names no file of the course."""


def load_script(course: Course, path: str) -> Script:
    text = read_text(course.root, path)
    # Without .read, a script depends only on its text, so it can be cached.
    return (_parse_script if ".read" in text else _parse_script_cached)(course, path, text)


def _parse_script(course: Course, path: str, text: str) -> Script:
    loader = _Loader(course, directory := course.get_working_directory(path))
    loader.add_file(path, text, ())
    statements = (
        _drop_shadowed_names(course, loader.statements)
        if loader.included_paths
        else loader.statements
    )
    _require_unique_names(statements)
    requirements = parse_name_lists(loader.requirements)
    included_paths = tuple(dict.fromkeys(loader.included_paths))
    included_directories = dict.fromkeys(
        course.get_working_directory(included)
        for included in included_paths
        if course.is_script(included)
    )
    included_directories.pop(directory, None)
    return Script(
        path,
        tuple(statements),
        requirements,
        included_paths,
        directory,
        tuple(included_directories),
    )


_parse_script_cached = lru_cache(maxsize=4096)(_parse_script)


def load_answer(
    course: Course, setup: Script, path: str, text: str, read_file: FileReader | None = None
) -> list[Statement]:
    """Return the SQL statements of the answer `text`, or its Python code as one cell.

    Directives are dropped, so that they can't affect the grade.
    """
    if is_python(setup.path):
        cell = Statement(SourceLocation(path, 1), text, text, "python")
        return [cell] if has_code(setup.path, text) else []
    loader = _Loader(course, setup.working_directory, read_file)
    loader.add_elements(split_sql(text, path), (path,))
    for included in loader.included_paths:
        if is_markdown(included) and included not in setup.included_paths:
            message = f".read: {included} is a page, so an answer can't read it"
            raise CourseError(message, "Remove the .read line.", SourceLocation(path))
    for statement in loader.statements:
        if statement.exercise and statement.location.path != path:
            message = (
                f".read: {statement.location.path} holds solutions, so an answer can't read it"
            )
            raise CourseError(message, "Remove the .read line.", SourceLocation(path))
    return [
        Statement(statement.location, statement.code, statement.source)
        for statement in loader.statements
        if statement.kind == "sql"
    ]


def load_known_answer(course: Course, setup: Script, answer: KnownAnswer) -> list[Statement]:
    """Return the statements of `answer`, located at its directive so that errors point there."""
    text = "\n" * (answer.location.line - 1) + answer.text
    return load_answer(course, setup, answer.location.path, text)


def has_code(path: str, text: str) -> bool:
    """Return whether `text`, of the Python or SQL file `path`, has anything but comments."""
    if is_python(path):
        return any(line.strip()[:1] not in ("", "#") for line in text.split("\n"))
    return bool(tokenize(text))


@dataclass
class _Loader:
    course: Course
    working_directory: str
    read_file: FileReader | None = None
    """If None, `.read` can include any file of the course."""
    statements: list[Statement] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    included_paths: list[str] = field(default_factory=list)
    first_includers: dict[str, str] = field(default_factory=dict)
    """For each included file, the first file that includes it."""

    def add_file(self, path: str, text: str, includers: tuple[str, ...]) -> None:
        """Add the statements in `text`. As in DuckDB's CLI, `.quit` ends only its own file."""
        stack = (*includers, path)
        if not is_markdown(path):
            split = split_python if not includers and is_python(path) else split_sql
            self.add_elements(split(text, path), stack)
            return
        from fileslab.markdown.examples import find_examples

        for example in find_examples(text, path):
            start, should_continue = len(self.statements), True
            if example.is_reset:
                self.statements.append(Statement(example.location, "", kind="reset"))
            elif not example.skip_reason:
                should_continue = self._add_example(example, stack)
            shown_errors = [("", "")] if example.may_fail else []
            shown_errors += [
                (candidate.error_kind, " ".join(candidate.lines))
                for candidate in example.candidates
                if candidate.error_kind
            ]
            self.statements[start:] = (
                replace(
                    statement,
                    fence_line=example.location.line,
                    section=example.section,
                    shown_errors=statement.shown_errors or tuple(shown_errors),
                )
                for statement in self.statements[start:]
            )
            if not should_continue:
                return

    def _add_example(self, example: Example, stack: tuple[str, ...]) -> bool:
        """Add the statements of `example`. One that can't be loaded does not affect the others."""
        try:
            should_continue = self.add_elements(
                split_sql(example.sql, stack[-1], example.sql_line), stack
            )
        except UnclosedCommentError as error:
            self._add_command("/*", error.location or example.location, error)
            return True
        # In a pasted session, the command ends only that session.
        return should_continue or example.is_transcript

    def _add_command(self, text: str, location: SourceLocation, error: CourseError | None) -> None:
        message = f"{error.message}\n{error.hint}" if error else ""
        self.statements.append(Statement(location, text, text, "command", load_error=message))

    def add_elements(self, elements: Iterable[ScriptElement], stack: tuple[str, ...]) -> bool:
        """Add `elements` from the last file in the include `stack`. Return False after `.quit`."""
        mask = self.course.settings.mask
        for element in elements:
            if len(self.statements) >= MAX_STATEMENTS or len(self.included_paths) > MAX_READS:
                message = f"past the limit of {MAX_STATEMENTS:,} statements or {MAX_READS:,} .reads"
                raise CourseError(message, "Split the script.", element.location)
            if isinstance(element, Statement):
                self.statements.append(replace(element, course_mask=mask) if mask else element)
            elif isinstance(element, Directive):
                self.requirements.append(element.value)
            elif element.name in (".quit", ".exit"):
                return False
            elif element.name == ".read":
                try:
                    path, text = self._resolve_include(element, stack)
                except _MissingIncludeError as error:
                    if not is_markdown(stack[-1]):
                        raise
                    self._add_command(f".read {element.argument}", element.location, error)
                    continue
                # Two included scripts may both include a third, which is loaded only once.
                first_includer = self.first_includers.setdefault(path, stack[-1])
                if first_includer == stack[-1] or not self.course.is_script(path):
                    self.add_file(path, text, stack)
            elif element.name[1:] in _DISPLAY_COMMANDS.split():
                continue
            elif is_markdown(stack[-1]):
                self._add_command(
                    f"{element.name} {element.argument}".strip(), element.location, None
                )
            else:
                hint = "Remove it. The dot commands that work are .read, .print, .quit and .exit."
                raise CourseError(f"{element.name} is not allowed", hint, element.location)
        return True

    def _resolve_include(self, command: DotCommand, stack: tuple[str, ...]) -> tuple[str, str]:
        """Record the file that the `.read` in `command` names, and return its path and text."""
        candidates = [
            posixpath.normpath(posixpath.join(base, command.argument))
            for base in (self.working_directory, "")
        ]
        existing = (path for path in candidates if (self.course.root / path).is_file())
        path = next(existing, candidates[-1])
        if path in stack or len(stack) > _MAX_READ_DEPTH:
            message = f"circular .read: {' -> '.join([*stack[:_MAX_READ_DEPTH], path])}"
            raise CourseError(message, "Remove one of these .read lines.", command.location)
        is_outside = path.startswith(("/", "../")) or ":" in path
        if is_outside or (text := (self.read_file or self._read_course_file)(path)) is None:
            message = f".read: the course has no file {command.argument}"
            hint = "Give the path from the course root, such as sql/lib/macros.sql."
            if self.working_directory:
                hint = f"Give the path from {self.working_directory}, such as lib/macros.sql."
            raise _MissingIncludeError(message, hint, command.location)
        self.included_paths.append(path)
        return path, text

    def _read_course_file(self, path: str) -> str | None:
        return read_text(self.course.root, path) if (self.course.root / path).is_file() else None


def _drop_shadowed_names(course: Course, statements: list[Statement]) -> list[Statement]:
    """Return `statements` without the names from a script that a later file reuses."""
    last_paths = {statement.name: statement.location.path for statement in statements}
    return [
        replace(statement, name="")
        if statement.name
        and last_paths[statement.name] != statement.location.path
        and course.is_script(statement.location.path)
        else statement
        for statement in statements
    ]


def _require_unique_names(statements: list[Statement]) -> None:
    """Raise CourseError if two of `statements` have the same name or exercise id."""
    first_uses: dict[tuple[str, str], Statement] = {}
    for statement in statements:
        for key in ("name", statement.name), ("exercise", statement.exercise):
            first = first_uses.setdefault(key, statement)
            if key[1] and first.location != statement.location:
                message = f"{key[0]} {key[1]} is already used at {first.location}"
                raise CourseError(message, "Change one of them.", statement.location)
