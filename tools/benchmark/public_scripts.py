"""`check` on a course made from the SQL files and Markdown pages of public repositories."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from courses import compare_with_cli_loop
from lab import CHECK_COMMAND, Command, ResultRow, Workspace, measure_command, prepare_check

from fileslab.core.errors import CourseError
from fileslab.core.models import ExecutionError, Script, Statement
from fileslab.course.layout import Course
from fileslab.course.settings import Settings
from fileslab.course.split import split_sql
from fileslab.engine.reuse import find_new_instance_reason
from fileslab.execution.executor import Executor
from fileslab.execution.pool import Pool
from fileslab.markdown.examples import find_examples
from fileslab.sql.volatility import may_be_volatile

_SCRIPT_COUNT = 40
_MIN_STATEMENTS = 5
_MAX_SCRIPT_SECONDS = 1
_MAX_ROUNDS = 6
# These must not reach the stock CLI, which has no sandbox.
_UNSAFE_SQL = re.compile(r"(?i)\b(?:install|load|secret|auto\w+_extensions)\b|://")


def benchmark_public_scripts(workspace: Workspace) -> Iterator[ResultRow]:
    """Yield the time of `check` on each of as many disjoint sets of 40 scripts as there are."""
    if not workspace.checkouts:
        print("The section `public` is skipped: it needs --public CHECKOUT.", file=sys.stderr)
        return
    files = write_public_course(workspace.checkouts, root := workspace.create_course({}))
    texts = {f"sql/{file.name}": file.read_text(encoding="utf-8") for file in files}
    verify_instance_reuse(root, files)
    set_count = max(len(texts) // _SCRIPT_COUNT, 1)
    for index in range(set_count):
        scripts = dict(list(texts.items())[index::set_count][:_SCRIPT_COUNT])
        statements = [
            [item.code for item in split_sql(text, path) if isinstance(item, Statement)]
            for path, text in scripts.items()
        ]
        for reason, count in Counter(map(find_new_instance_reason, statements)).most_common():
            print(f"{count:4} scripts: {reason or 'reuse an instance'}", file=sys.stderr)
        label = f"{len(scripts)} public scripts ({sum(map(len, statements))} statements)"
        yield compare_with_cli_loop(workspace, label, workspace.create_course(scripts))


def verify_instance_reuse(root: Path, files: Sequence[Path]) -> None:
    """Exit unless `files` give on reused instances what they give on new ones."""
    texts = {file: file.read_text(encoding="utf-8") for file in files}
    for file, text in texts.items():
        # A requirement gives a script a new instance.
        file.write_text(f"--| needs: json\n{text}", encoding="utf-8")
    prepare_check(root)
    for file, text in texts.items():
        file.write_text(text, encoding="utf-8")
    measure_command(Command(root, CHECK_COMMAND))
    print(f"{len(files):4} scripts give the same on reused and on new instances", file=sys.stderr)


def write_public_course(checkouts: Sequence[Path], root: Path) -> list[Path]:
    """Write each usable file of `checkouts` as a script in `root`/sql, and return those paths.

    A script keeps the statements that succeed in the sandbox, and always give the same output.
    """
    files = [
        file
        for checkout in checkouts
        for file in sorted(checkout.rglob("*"))
        if file.suffix in (".sql", ".md") and file.is_file()
    ]
    scripts = [Script(file.stem, tuple(_read_statements(file))) for file in files]
    (root / "sql").mkdir()
    paths = []
    with Pool(Course(root, Settings(timeout=_MAX_SCRIPT_SECONDS))) as pool:
        for index, script in enumerate(pool.map(_keep_reproducible_statements, scripts)):
            if isinstance(script, Script) and len(script.statements) >= _MIN_STATEMENTS:
                paths.append(root / "sql" / f"{index:03}-{script.path}.sql")
                text = "".join(f"{statement.code};\n" for statement in script.statements)
                paths[-1].write_text(text, encoding="utf-8")
    return paths


def _read_statements(file: Path) -> Iterator[Statement]:
    texts = [file.read_text(encoding="utf-8")]
    if file.suffix == ".md":
        texts = [example.sql for example in find_examples(texts[0], file.name)]
    for text in texts:
        with suppress(CourseError):
            for element in split_sql(text, file.name):
                is_sql = isinstance(element, Statement) and element.kind == "sql"
                if is_sql and not _UNSAFE_SQL.search(element.code):
                    yield element


def _keep_reproducible_statements(executor: Executor, script: Script) -> Script | None:
    for _ in range(_MAX_ROUNDS):
        runs = (executor.run(replace(script, requirements=("json",))) for _ in range(2))
        statements = tuple(
            statement
            for statement, first, second in zip(script.statements, *runs, strict=True)
            if first == second and not isinstance(first, ExecutionError)
            if not may_be_volatile([statement.code])
        )
        if statements == script.statements:
            return script
        script = replace(script, statements=statements)
    return None
