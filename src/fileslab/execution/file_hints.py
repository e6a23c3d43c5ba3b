"""Hints for errors caused by an input file that is at another path, or that DuckDB misreads."""

import codecs
import glob
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from fileslab.core.models import ExecutionError, Script
from fileslab.course.inputs import InputVisibility, collect_inputs
from fileslab.course.layout import Course
from fileslab.course.settings import DATA_DIRECTORY, SETTINGS_FILE
from fileslab.sql import ast
from fileslab.sql.lexer import quote_literal
from fileslab.sql.parser import (
    format_table,
    parse_expression,
    try_query_private,
)
from fileslab.sql.rewrite import parse_queries

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FILE_NOT_FOUND = re.compile(
    r'No files found that match the pattern "(.*?)"'
    r'|Cannot (?:open|access) (?:file|database) "(.*?)"'
)
_COLUMN_NOT_FOUND = re.compile(r'[Cc]olumn (?:named |with name )?"(.*?)"')
_HEAD_BYTES = 8192


def format_file_hints(
    course: Course, script: Script, failure: ExecutionError, *, grading: bool = False
) -> str:
    """Return the hints for `failure`, one per line, or "" if no input file explains it.

    The files of `script` must be in the working directory.
    """
    hints = [*_find_bom_hints(course, script, grading)]
    if failure.kind in ("IO Error", "Permission Error") and (
        match := _FILE_NOT_FOUND.search(failure.message)
    ):
        hints += _find_path_hints(course, script, match[1] or match[2])
    elif failure.kind == "Binder Error" and (match := _COLUMN_NOT_FOUND.search(failure.message)):
        hints += _find_header_hints(script, match[1])
    return "\n".join(dict.fromkeys(hints))


def _find_bom_hints(course: Course, script: Script, grading: bool) -> Iterator[str]:
    text = " ".join(statement.code + statement.verify for statement in script.statements)
    visibility = InputVisibility.GRADED_ANSWER if grading else InputVisibility.SCRIPT
    for path, (source, _) in collect_inputs(course, script, visibility).items():
        is_referenced = path in text or f"{posixpath.dirname(path)}/*" in text
        is_json = (
            is_referenced
            and path.lower().endswith(_JSON_SUFFIXES)
            and (course.root / source).is_file()
        )
        if is_json and _read_head(course.root / source).startswith(_BYTE_ORDER_MARKS):
            yield (
                f"{source} starts with a byte order mark (BOM), which DuckDB misreads in JSON."
                " Save it as UTF-8 without one."
            )


def _find_path_hints(course: Course, script: Script, missing_path: str) -> Iterator[str]:
    """Yield a hint if the course has a file with the name of `missing_path` at another path."""
    if "://" in missing_path or "**" in missing_path:
        return
    name = posixpath.basename(missing_path := missing_path.replace("\\", "/"))
    workdir = course.settings.workdir
    base = "course root" if workdir == "course" else "script's directory"
    base = f"working directory, {workdir}" if workdir.endswith("/") else base
    for path, (_, signature) in collect_inputs(course, script).items():
        if (
            signature
            and path != missing_path
            and fnmatchcase(posixpath.basename(path).lower(), name.lower())
        ):
            yield f"It is at {path}. Use that path, which is relative to the {base}."
            return
    ancestors = [parent.as_posix() for parent in PurePosixPath(script.path).parents]
    for directory in dict.fromkeys([script.working_directory, *ancestors]):
        for path in (
            posixpath.normpath(posixpath.join(directory, candidate))
            for candidate in (missing_path, name)
        ):
            if re.match(r"/|\.\.|\w:", path) or not name:
                continue
            for match in map(Path, sorted(glob.glob(path, root_dir=course.root))):
                if (course.root / match).is_file():
                    hint = _format_input_hint(course, script, match.as_posix(), missing_path)
                    yield f"It is at {match.as_posix()}, which a script can't see. {hint}"
                    return


def _format_input_hint(course: Course, script: Script, path: str, missing_path: str) -> str:
    """Return a hint on how to make the course file `path` an input of `script`."""
    settings, directory = course.settings, posixpath.dirname(path)
    inputs = next(iter(settings.inputs or ()), DATA_DIRECTORY)
    input_directory = posixpath.join(script.working_directory, inputs)
    move_hint = f"Move it into {input_directory}/, and write {inputs}/{posixpath.basename(path)}."
    script_relative_path = posixpath.normpath(
        posixpath.join(posixpath.dirname(script.path), missing_path)
    )
    if settings.workdir == "post":
        return move_hint
    if fnmatchcase(
        path, posixpath.normpath(posixpath.join(script.working_directory, missing_path))
    ):
        setting = f"inputs under [tool.fileslab] in {SETTINGS_FILE}"
        return f'{move_hint} Or add "{directory or path}" to {setting}.'
    if path.endswith(f"/{missing_path}") and not fnmatchcase(path, script_relative_path):
        workdir = path.removesuffix(f"/{missing_path}")
        return f'Set workdir = "{workdir}" under [tool.fileslab] in {SETTINGS_FILE}.'
    if fnmatchcase(path, script_relative_path):
        return f'{move_hint} Or set workdir = "script" under [tool.fileslab] in {SETTINGS_FILE}.'
    return move_hint


def _find_header_hints(script: Script, column: str) -> Iterator[str]:
    """Yield a hint for each CSV file that is empty, or has `column` in a non-header line."""
    for table in ast.find_all(list(map(parse_queries, script.sql_texts)), ast.TableRef):
        for path in _find_csv_files(table):
            # Read only `path`, since this query runs without a sandbox.
            query = f"FROM {quote_literal(path.as_posix())}"
            if isinstance(table, ast.TableFunction):
                table.function.arguments[0].expression = parse_expression(
                    quote_literal(path.as_posix())
                )
                query = f"FROM {format_table(table)}"
            detected_columns = [name for name, *_ in try_query_private(f"DESCRIBE {query}") or ()]
            head = _read_head(path).decode("utf-8-sig", "replace")
            if not head.strip():
                problem = "is empty. Restore its contents."
            elif re.search(rf"(?im)(^|[,;|\t]) *\"?{re.escape(column)}\"? *([,;|\t\r]|$)", head):
                problem = (
                    f"has {column} in a line that DuckDB did not detect as the header. Remove the"
                    " lines above that one, or use read_csv with skip = N and header = true."
                )
            else:
                continue
            if column.lower() not in map(str.lower, detected_columns):
                column_list = ", ".join(detected_columns[:20])
                yield f"{path.as_posix()} {problem} DuckDB saw the columns: {column_list}"


def _find_csv_files(table: ast.TableRef) -> Iterator[Path]:
    """Yield the CSV files in the current directory that `table` names."""
    if isinstance(table, ast.BaseTable) and re.search(r"(?i)\.[ct]sv$", table.table_name):
        patterns = [table.table_name]
    elif isinstance(table, ast.TableFunction) and "csv" in table.function.name:
        patterns = [node.text for node in ast.find_all(table.function.arguments[:1], ast.Literal)]
    else:
        return
    files = (file for file in sorted(Path().rglob("*")) if file.is_file())
    normalized_patterns = list(map(posixpath.normpath, patterns))
    yield from (
        file
        for file in files
        if any(fnmatchcase(file.as_posix(), pattern) for pattern in normalized_patterns)
    )


def _read_head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEAD_BYTES)
