"""Evaluation of a query on hundreds of instances in one statement.

The rows of all instances are stored in shared tables, tagged with the instance number, and the
query runs as a correlated subquery over the rows of one number. That is a hundred times faster than
loading each instance. It is inexact, so it only selects candidates for the unmodified query.
"""

import posixpath
from collections.abc import Sequence
from functools import cache

from fileslab.core.models import Column
from fileslab.engine.session import Session
from fileslab.generation.data_sources import DataSource
from fileslab.generation.instance_database import InstanceDatabase, LoadError
from fileslab.generation.plan import RECORD_READERS, get_reader_name
from fileslab.inference.instance import Instance
from fileslab.sql import ast
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import get_token_keys, get_top_level_tokens, quote_identifier
from fileslab.sql.parser import (
    RewriteError,
    parse_table,
)
from fileslab.sql.paths import normalize_path
from fileslab.sql.rewrite import find_queries, rewrite
from fileslab.sql.statement_info import describe_statement

type Fingerprint = list[int]
"""One hash per row of a result."""


class BatchEvaluator:
    def __init__(self, instance_database: InstanceDatabase) -> None:
        self._instance_database = instance_database
        self._lineage, self._plan = instance_database.lineage, instance_database.plan
        self._loaded_batches: dict[str, tuple[Session, Sequence[Instance]]] = {}
        self._get_batch_query = cache(self._build_batch_query)

    def can_run(self, query: str) -> bool:
        """Return False if `query` cannot be rewritten for a batch. No instances are needed."""
        try:
            return bool(self._get_batch_query(query, "none"))
        except RewriteError:
            return False

    def compute_fingerprints(
        self,
        batch_name: str,
        instances: Sequence[Instance],
        query: str,
        columns: Sequence[tuple[int, Column]],
    ) -> list[Fingerprint] | None:
        """Return the fingerprint of `query` on each of `instances`, then on an empty instance.

        `batch_name` identifies `instances`. `columns` has the index and the definition of each
        result column to hash. Return None if `query` cannot be evaluated in a batch.
        """
        try:
            inner_query = self._get_batch_query(query, batch_name)
            session = self._load_batch(batch_name, instances)
        except RewriteError, LoadError:
            return None
        aliases = ", ".join(f"c{index}" for index in range(len(columns))) or "c"
        row = ", ".join(_normalize_value(f"c{index}", column) for index, column in columns) or "0"
        outer_query = f"""SELECT (SELECT list(hash({row})) FROM fileslab_rows AS t({aliases}))
            FROM range({len(instances) + 1}) AS numbers(fileslab_n) ORDER BY fileslab_n"""
        result = session.fetch_wrapped(outer_query, inner_query)
        if session.had_fatal_error:
            self._instance_database.database.close()
        return None if result is None else [hashes or [] for (hashes,) in result]

    def _load_batch(self, batch_name: str, instances: Sequence[Instance]) -> Session:
        instance_database = self._instance_database
        session = instance_database.database.session
        loaded = self._loaded_batches.get(batch_name)
        if loaded and loaded[0] is session and loaded[1] is instances:
            return session
        # Loading one instance defines the setup's macros, types and settings.
        for instance in instances[:1]:
            try:
                instance_database.load(instance)
            except LoadError:
                break
        for source, data in instance_database.source_data.items():
            if not data.row_type:
                raise LoadError
            relation = instance_database.model.root_relations[source.name]
            rows_query = data.row_type.build_batch_query(
                [relation.build_documents(instance.rows) for instance in instances]
            )
            table_name = self._get_batch_table_name(batch_name, source)
            if not session.try_execute(
                f"CREATE OR REPLACE TEMP TABLE {table_name} AS {rows_query}"
            ):
                raise LoadError
        self._loaded_batches[batch_name] = session, instances
        return session

    def _get_batch_table_name(self, batch_name: str, source: DataSource) -> str:
        return f"fileslab_{batch_name}_{self._plan.sources.index(source)}"

    def _build_batch_query(self, query: str, batch_name: str) -> str:
        """Return `query` preceded by a CTE for each table, file and view that it may read."""
        steps, plan = self._lineage.steps, self._plan
        ctes: list[tuple[int, str, str]] = []
        for source in self._instance_database.source_data:
            table_name = self._get_batch_table_name(batch_name, source)
            clauses = f"FROM {table_name} WHERE fileslab_number = fileslab_n"
            ctes.append(
                (-1, self._get_cte_name(source), f"SELECT * EXCLUDE (fileslab_number) {clauses}")
            )
        derivations = {
            source: steps[source.step_indexes[0]].statement.code for source in plan.derived
        }
        ctes += [
            (source.step_indexes[0], self._get_cte_name(source), self._extract_source_query(sql))
            for source, sql in derivations.items()
        ]
        used_codes = self._lineage.include_definitions([query, *derivations.values()])
        for index, step in enumerate(steps):
            code = step.statement.code
            defined_names = analyze_dependencies(code).defines
            if code in used_codes and defined_names and self._lineage.find_sources([code]):
                view_names = [
                    path[2] for path in self._lineage.views if path[2].lower() in defined_names
                ]
                if not view_names:
                    raise RewriteError
                ctes.append((index, view_names[0], self._extract_source_query(code)))
        if len({name.lower() for _, name, _ in ctes}) < len(ctes):
            # Tables in different schemas have the same name.
            raise RewriteError
        definitions = (
            f"{quote_identifier(name)} AS NOT MATERIALIZED ({sql}\n)"
            for _, name, sql in sorted(ctes)
        )
        return f"WITH {', '.join(definitions)} FROM ({self._redirect_query(query)}\n)"

    def _get_cte_name(self, source: DataSource) -> str:
        return source.table.path[2] if source.table else self._get_batch_table_name("file", source)

    def _extract_source_query(self, sql: str) -> str:
        """Return the query of the CREATE ... AS or COPY statement `sql`, redirected to the CTEs."""
        return self._redirect_query(
            next(iter(find_queries(sql)), f"FROM {get_top_level_tokens(sql)[1].text}")
        )

    def _redirect_query(self, query: str) -> str:
        info = describe_statement(query)
        if info.kind != "SELECT" or info.effect or "query_table" in info.calls:
            raise RewriteError
        return rewrite(query, self._redirect_table)

    def _redirect_table(self, node: ast.Node) -> bool:
        """Replace `node` by the name of its CTE if it is a file, or a table with a schema."""
        if not (isinstance(node, ast.TableRef) and (reader := get_reader_name(node))):
            return False
        if isinstance(node, ast.BaseTable):
            path, has_schema = node.table_name, bool(node.schema_name)
            alias = posixpath.basename(normalize_path(path)).partition(".")[0]
        else:
            texts = (literal.text for literal in ast.find_all(node, ast.Literal))
            path = next((text for text in texts if "/" in text or "." in text), "")
            alias, has_schema = reader, False
        files = [
            source for source in self._lineage.resolve_path(path) if source in self._plan.sources
        ]
        if files and (files[1:] or reader not in RECORD_READERS):
            raise RewriteError
        if not (files or has_schema):
            return False
        table = parse_table(quote_identifier(self._get_cte_name(files[0]) if files else path))
        table.alias, table.column_name_alias = node.alias or alias, node.column_name_alias
        node.replace_with(table)
        return True


def _normalize_value(expression: str, column: Column) -> str:
    """Return SQL that maps values of `expression` that grading treats as equal to one value."""
    if column.is_numeric:
        return f"(round({expression}::DOUBLE, 7) + 0)"
    is_time = column.type.startswith(("date", "timestamp", "interval")) and "[" not in column.type
    return f"epoch_us({expression})" if is_time else f"{expression}::VARCHAR"


def merge_into_query(codes: Sequence[str]) -> str | None:
    """Return the last of `codes`, with the tables and views that the others create as CTEs.

    Return None if an earlier statement has any other side effect.
    """
    ctes = []
    for code in codes[:-1]:
        top_level, queries = get_top_level_tokens(code), find_queries(code)
        as_index = next((index for index, token in enumerate(top_level) if token.key == "as"), 0)
        if (
            describe_statement(code).kind == "CREATE"
            and len(queries) == 1
            and as_index
            and "macro" not in get_token_keys(code)[:as_index]
        ):
            ctes.append(f"{top_level[as_index - 1].text} AS ({queries[0]}\n)")
        elif describe_statement(code).effect:
            return None
    return f"WITH {', '.join(ctes)} FROM ({codes[-1]}\n)" if ctes else codes[-1]
