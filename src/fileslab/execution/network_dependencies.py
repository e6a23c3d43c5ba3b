"""Find the statements of a script that can run without network access.

A statement needs the network if DuckDB rejects it offline. Its dependents are found by name, which
is conservative: it may skip too many statements, but never too few.
"""

import re
from dataclasses import dataclass, field, replace

from fileslab.core.models import ExecutionError, Script, Statement
from fileslab.engine import sandbox
from fileslab.execution.executor import Executor
from fileslab.execution.requirements import lacks_network
from fileslab.sql.dependencies import analyze_dependencies, include_definitions
from fileslab.sql.lexer import extract_strings, extract_words, get_token_keys
from fileslab.sql.paths import may_overlap_path
from fileslab.sql.statement_info import describe_statement, reads_internals


def split_offline_script(
    executor: Executor, script: Script
) -> tuple[Script, tuple[Statement, ...]]:
    """Return the offline part of `script`, and the statements removed from it.

    A statement is removed if it needs the network or depends on one that does.
    """
    if not lacks_network(executor.course, script):
        return script, ()
    offline_script = replace(
        script, requirements=tuple(name for name in script.requirements if name != "network")
    )
    denied_indexes: set[int] = set()
    while (
        skipped_indexes := _find_skipped_indexes(executor, offline_script, denied_indexes)
    ) is None:
        pass
    statements = tuple(
        statement
        for index, statement in enumerate(script.statements)
        if index not in skipped_indexes
    )
    skipped = tuple(script.statements[index] for index in skipped_indexes)
    return replace(offline_script, statements=statements), skipped


def _find_skipped_indexes(
    executor: Executor, script: Script, denied_indexes: set[int]
) -> list[int] | None:
    """Run `script` and return the indexes of the statements to skip.

    The index of each statement that fails for lack of network is added to `denied_indexes`. If such
    a failure may have aborted a transaction, the result is None and the caller must retry.
    """
    missing, skipped_indexes = _MissingState(), []
    with executor.open_database(script) as database:
        for index, statement in enumerate(script.statements):
            if index not in denied_indexes and not any(
                map(missing.is_used_by, statement.sql_texts)
            ):
                output = database.run_in_script(statement)
                if not (
                    isinstance(output, ExecutionError) and missing.is_cause_of(output, statement)
                ):
                    missing.definitions += [
                        (_get_defined_names(code), code) for code in statement.sql_texts
                    ]
                    continue
                denied_indexes.add(index)
                if database.session.has_transactions:
                    return None
            skipped_indexes.append(index)
            if not statement.exercise:
                missing.add(statement.code)
                # Its error would have aborted the transaction.
                missing.affects_everything |= (
                    bool(statement.error) and database.session.has_transactions
                )
    return skipped_indexes


@dataclass
class _MissingState:
    """The state that the skipped statements would have created or changed."""

    names: set[str] = field(default_factory=set)
    paths: list[str] = field(default_factory=list)
    has_extension: bool = False
    """Whether a skipped extension may define functions that are unknown to DuckDB."""
    affects_everything: bool = False
    """Whether all later statements must be skipped."""
    definitions: list[tuple[frozenset[str], str]] = field(default_factory=list)
    """The names and SQL of executed definitions, such as views, that may refer to this state."""

    def add(self, sql: str) -> None:
        """Record what the skipped statement `sql` would have created or changed."""
        info, dependencies = describe_statement(sql), analyze_dependencies(sql)
        if info.kind == "LOAD":
            self.has_extension |= not info.names & {"httpfs", "aws", "azure"}
        elif dependencies.writes or info.kind in ("COPY", "EXPORT"):
            self.names |= dependencies.writes
            self.paths += dependencies.written_paths
        elif get_token_keys(sql)[0] != "set" or info.names & {"search_path", "schema"}:
            # Any other SET is skipped only if its setting belongs to an extension.
            self.affects_everything |= bool(info.effect) and "nextval" not in info.calls
        for code in include_definitions([sql], self.definitions):
            if describe_statement(code).calls & {"nextval", "setval"}:
                self.names.update(*map(extract_words, extract_strings(code)))

    def is_used_by(self, sql: str) -> bool:
        """Return whether `sql` may depend on the missing state."""
        codes = include_definitions([sql], self.definitions)
        dependencies = list(map(analyze_dependencies, codes))
        is_listing = reads_internals(codes) or any(item.lists_tables for item in dependencies)
        if self.affects_everything or (is_listing and (self.names or self.has_extension)):
            return True
        return any(item.objects & self.names for item in dependencies) or any(
            may_overlap_path(text, path)
            for item in dependencies
            for text in item.paths
            for path in self.paths
        )

    def is_cause_of(self, failure: ExecutionError, statement: Statement) -> bool:
        """Return whether `failure` is caused by lack of network access or a skipped extension."""
        lacks_function = re.match(r"Catalog Error: (?!Table with)", failure.message)
        is_unknown_function = bool(lacks_function and self.has_extension)
        # --online also disables the sandbox that restricts a script to the course's files.
        path = sandbox.get_denied_path(failure)
        is_in_course = path and not re.match(r"[/\\~]|\w:", path)
        is_sandbox_error = failure.kind == "Permission Error" and not is_in_course
        return (
            is_unknown_function
            or is_sandbox_error
            or sandbox.needs_network(failure, describe_statement(statement.code))
        )


def _get_defined_names(sql: str) -> frozenset[str]:
    """Return the names that `sql` defines, including a table with a foreign key or a sequence."""
    info = describe_statement(sql)
    has_references = info.kind == "CREATE" and info.names & {"references", "nextval"}
    dependencies = analyze_dependencies(sql)
    return dependencies.writes if has_references else dependencies.defines
