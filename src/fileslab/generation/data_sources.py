"""Table-level lineage: how an exercise's tables and files are created, and which SQL reads them."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fileslab.core.models import Statement
from fileslab.engine.catalog import StoredTable, TablePath, format_short_name, quote_names
from fileslab.sql import ast
from fileslab.sql.dependencies import analyze_dependencies, include_definitions
from fileslab.sql.lexer import Token, extract_words, get_top_level_tokens, quote_literal, tokenize
from fileslab.sql.paths import matches_path, normalize_path
from fileslab.sql.rewrite import find_nodes
from fileslab.sql.statement_info import describe_statement, reads_internals

_WRITE_KINDS = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "ALTER", "DROP", "COPY", "EXECUTE")


@dataclass(frozen=True)
class SetupStep:
    """A setup statement, with the tables, files and attached databases that it produced."""

    statement: Statement
    tables: Sequence[TablePath] = ()
    files: Sequence[str] = ()
    attached: Sequence[str] = ()

    @property
    def writes_data(self) -> bool:
        return (
            bool(self.tables or self.files)
            or describe_statement(self.statement.code).kind in _WRITE_KINDS
        )


@dataclass(eq=False)
class DataSource:
    """A table, an input file, or the files that one statement wrote."""

    table: StoredTable | None
    files: Sequence[str] = ()
    step_indexes: list[int] = field(default_factory=list)
    """The indexes of the setup steps that created or modified this source."""
    dependencies: list[DataSource] = field(default_factory=list)
    """The sources that those steps read."""

    @property
    def name(self) -> str:
        if self.table:
            return format_short_name(self.table.path)
        if len(self.files) == 1:
            return self.files[0]
        directory = re.sub(r"/[^/]*=.*", "", posixpath.commonpath(self.files))
        return f"{directory}/**/*{posixpath.splitext(self.files[0])[1]}"

    @property
    def query(self) -> str:
        """A query that selects all rows of this source."""
        return (
            f"FROM {quote_names(self.table.path)}" if self.table else build_file_query([self.name])
        )

    @property
    def is_derivable(self) -> bool:
        """Whether rerunning a single setup step recomputes this source from its dependencies."""
        dependency_steps = (index for source in self.dependencies for index in source.step_indexes)
        return (
            len(self.step_indexes) == 1
            and bool(self.dependencies)
            and max(dependency_steps, default=-1) < self.step_indexes[0]
        )

    def get_ancestors(self) -> list[DataSource]:
        """Return the transitive dependencies of this source, in breadth-first order."""
        sources = list(self.dependencies)
        for ancestor in sources:
            sources += [source for source in ancestor.dependencies if source not in sources]
        return sources


def _select_by_schema(sources: list[DataSource], tokens: Iterable[Token]) -> list[DataSource]:
    """Return `sources`, less the tables whose name `tokens` use only in other schemas."""
    paths = {source: [*map(str.lower, source.table.path)] for source in sources if source.table}
    if len({path[2] for path in paths.values()}) == len(paths):
        return sources
    names = ["", "", *(token.value.lower() for token in tokens)]
    triples = zip(names, names[1:], names[2:], strict=False)
    references = {(first if dot == "." else "", name) for first, dot, name in triples}

    def is_referenced(path: list[str]) -> bool:
        # An unqualified name may be in any schema of the search path, but is most often in main.
        has_main = ["main", path[2]] in (other[1:] for other in paths.values())
        qualifiers = [*path[:2], *([""] if path[1] == "main" or not has_main else [])]
        return any((qualifier, path[2]) in references for qualifier in qualifiers)

    selected = [item for item in sources if item not in paths or is_referenced(paths[item])]
    return selected or sources


def build_file_query(files: Sequence[str]) -> str:
    """Return a query for all rows of `files`. The first file's extension selects the reader."""
    name = files[0].lower().removesuffix(".gz")
    reader = "parquet" if name.endswith(".parquet") else "json" if "json" in name[-6:] else "csv"
    return f"FROM read_{reader}([{', '.join(map(quote_literal, files))}])"


class SetupLineage:
    def __init__(
        self,
        steps: Sequence[SetupStep],
        input_paths: Iterable[str],
        tables: Sequence[StoredTable],
        views: Mapping[TablePath, str],
    ) -> None:
        self.steps, self.views = steps, views
        codes = (step.statement.code for step in steps)
        self._definitions = [(analyze_dependencies(code).defines, code) for code in codes]
        attached = {name for step in steps for name in step.attached}
        self._definitions += [
            (extract_words(path[2]), sql) for path, sql in views.items() if path[0] in attached
        ]
        writers = {path: index for index, step in enumerate(steps) for path in step.files}
        self.sources = [
            DataSource(None, [path]) for path in sorted(input_paths) if path not in writers
        ]
        for index in dict.fromkeys(writers.values()):
            files = sorted(path for path in writers if writers[path] == index)
            self.sources.append(DataSource(None, files, [index]))
        self.sources += map(DataSource, tables)
        for index, step in enumerate(steps):
            if step.writes_data and not step.attached:
                self._record_step(index, step)
            for source in self.sources:
                if (
                    source.table
                    and source.table.path in step.tables
                    and index not in source.step_indexes
                ):
                    source.step_indexes.append(index)

    def find_sources(self, codes: Iterable[str]) -> list[DataSource]:
        """Return the sources that `codes` may read or modify, also through definitions."""
        codes = self.include_definitions(codes)
        dependencies = list(map(analyze_dependencies, codes))
        table_names = frozenset[str]().union(*(item.tables for item in dependencies))
        files = {
            source
            for item in dependencies
            for pattern in item.paths
            for source in self.resolve_path(pattern)
        }
        sources = [
            source
            for source in self.sources
            if source in files or (source.table and source.table.path[2].lower() in table_names)
        ]
        return _select_by_schema(sources, (token for code in codes for token in tokenize(code)))

    def resolve_path(self, pattern: str) -> list[DataSource]:
        """Return the file sources that match `pattern`: a path, a glob, a prefix or a template."""
        exact = [source for source in self.sources if normalize_path(pattern) in source.files]
        return exact or [
            source
            for source in self.sources
            if any(matches_path(pattern, path) for path in source.files)
        ]

    def include_definitions(self, codes: Iterable[str]) -> list[str]:
        """Return `codes` and the SQL of the views, macros and variables that they may use."""
        return include_definitions(codes, self._definitions)

    def may_read_only_schema(self, code: str) -> bool:
        """Return whether the result of `code` may depend on the schema alone, and on no row."""
        show_types = (node.show_type for node in find_nodes(code, ast.Show))
        return (
            "DESCRIBE" in show_types
            or reads_internals([code])
            or "parquet_schema" in extract_words(code)
        )

    def may_read_dynamically(self, codes: Iterable[str]) -> bool:
        """Return whether `codes` may read a table or a file whose name is computed at run time."""
        function_names = (
            table.function.name for code in codes for table in find_nodes(code, ast.TableFunction)
        )
        return not {"range", "generate_series", "unnest"}.issuperset(function_names)

    def _find_written_tables(self, sql: str) -> list[DataSource]:
        """Return the tables that `sql` writes."""
        names = analyze_dependencies(sql).writes
        tables = (
            item for item in self.sources if item.table and item.table.path[2].lower() in names
        )
        return _select_by_schema(list(tables), get_top_level_tokens(sql)[:8])

    def _record_step(self, index: int, step: SetupStep) -> None:
        """Add the step at `index`, and the sources that it reads, to each source that it writes."""
        code = step.statement.code
        is_plain_insert = analyze_dependencies(code).is_plain_insert
        referenced = (
            self._find_written_tables(code) if is_plain_insert else self.find_sources([code])
        )
        targets = [
            source
            for source in self.sources
            if index in source.step_indexes or (source.table and source.table.path in step.tables)
        ]
        if not targets and not step.files:
            # EXECUTE names no target, so it may change any table that its statement names.
            targets = self._find_written_tables(code) or [
                source for source in referenced if source.table
            ]
        for target in targets:
            if index not in target.step_indexes:
                target.step_indexes.append(index)
            inputs = (
                source
                for source in referenced
                if source not in targets and min(source.step_indexes, default=-1) < index
            )
            target.dependencies += [
                source for source in inputs if source not in target.dependencies
            ]
