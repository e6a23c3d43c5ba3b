"""Running a script with perturbed compressed sizes.

Temporary macros shadow the functions that report sizes, since DuckDB resolves macros first.
They change only the sizes of compressed Parquet files that the script itself has written.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from fileslab.core.models import (
    DEFAULT_ROW_LIMIT,
    SERVER_URL,
    Output,
    RowLimit,
    Script,
    Statement,
    Table,
)
from fileslab.engine import versions
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.execution.replay import replay_setup
from fileslab.sql import ast
from fileslab.sql.lexer import quote_literal
from fileslab.sql.parser import (
    RewriteError,
    parse,
    try_query_private,
)
from fileslab.sql.rewrite import (
    bind_to_builtins,
    format_temporary_macro,
    qualify_call,
    rewrite,
    rewrite_statement,
)
from fileslab.sql.statement_info import collect_names, describe_statement, find_inner_statement

_CHUNK_COLUMNS = (
    "total_compressed_size row_group_compressed_bytes file_offset index_page_offset"
    " dictionary_page_offset data_page_offset bloom_filter_offset column_index_offset"
    " offset_index_offset offset_index_length"
)
_FILE_COLUMNS = "file_size_bytes footer_size"
_PAGE_COLUMNS = "page_offset compressed_page_size"
_COPY_COLUMNS = "file_size_bytes footer_size_bytes"
SIZE_COLUMNS = frozenset(
    f"{_CHUNK_COLUMNS} {_FILE_COLUMNS} {_PAGE_COLUMNS} {_COPY_COLUMNS} size content".split()
)


def _filter_supported_columns(columns: str) -> list[str]:
    return [
        name for name in columns.split() if name not in versions.MISSING_PARQUET_METADATA_COLUMNS
    ]


def _format_replacements(columns: str, condition: str = "fileslab_varies") -> str:
    return ", ".join(
        f"fileslab_size({name}, {condition}) AS {name}"
        for name in _filter_supported_columns(columns)
    )


def _format_struct_updates(column: str, fields: str) -> str:
    assignments = ", ".join(
        f"{name} := fileslab_size(s.{name}, fileslab_varies)"
        for name in _filter_supported_columns(fields)
    )
    return f"list_transform({column}, lambda s: struct_update(s, {assignments})) AS {column}"


_GROWTH = "(fileslab_size(size, fileslab_varies)::BIGINT - size::BIGINT)"
_FUNCTION_REPLACEMENTS = {
    "parquet_metadata": _format_replacements(_CHUNK_COLUMNS),
    "parquet_file_metadata": _format_replacements(_FILE_COLUMNS),
    "parquet_page_index": _format_replacements(_PAGE_COLUMNS),
    "parquet_full_metadata": ", ".join(
        [
            _format_struct_updates("parquet_metadata", _CHUNK_COLUMNS),
            _format_struct_updates("parquet_file_metadata", _FILE_COLUMNS),
        ]
    ),
    "read_text": _format_replacements("size"),
    "read_blob": f"""{_format_replacements("size")}, content[1:4] || repeat('x'::BLOB, {_GROWTH})
        || content[5 - least({_GROWTH}, 0):-1] AS content""",
}
_COPY_SIZES = _format_replacements(_COPY_COLUMNS, "true")
_COPY_REPLACEMENTS = f"""{_COPY_SIZES}, map_from_entries([(c.key, map_from_entries([
    (s.key, if(s.key = 'column_size_bytes', fileslab_size(s.value::BIGINT, true)::VARCHAR, s.value))
    FOR s IN map_entries(c.value)])) FOR c IN map_entries(column_statistics)])
    AS column_statistics"""


def find_size_readers(script: Script) -> list[int]:
    """Return the indexes of the statements in `script` that can read a compressed size."""
    indexes, may_be_stored = [], False
    for index, statement in enumerate(script.statements):
        if statement.sql_texts and (may_be_stored or any(map(_reads_sizes, statement.sql_texts))):
            indexes.append(index)
            may_be_stored |= _has_persistent_effect(statement)
    return indexes


def _has_persistent_effect(statement: Statement) -> bool:
    return bool(describe_statement(statement.code).effect) and not statement.exercise


def _reads_sizes(sql: str) -> bool:
    info, functions = describe_statement(sql), {*_FUNCTION_REPLACEMENTS, "return_stats"}
    calls = info.calls & functions if info.references(functions) else frozenset()
    # Parquet is binary, so read_text can return only its size, and is rarely used for that.
    return bool(calls) and (calls != {"read_text"} or "parquet" in sql.lower())


def run_with_perturbed_sizes(
    executor: Executor, script: Script, formulas: Sequence[str], limits: Mapping[int, RowLimit]
) -> dict[int, list[Output]]:
    """Return, for each statement index in `limits`, one output per formula.

    `formulas` are SQL expressions in `x`, the real size, that replace each compressed size.
    """
    outputs: dict[int, list[Output]] = {index: [] for index in limits}
    storing_indexes = {
        index
        for index in find_size_readers(script)
        if _has_persistent_effect(script.statements[index])
    }
    # If no size is ever stored, one pass through the script can evaluate every formula.
    is_single_pass = not storing_indexes and not any(
        describe_statement(code).changes_later_queries for code in script.sql_texts
    )
    # A later statement may call a size function through a view or a macro, on newer files.
    storing_codes = [
        code for index in storing_indexes for code in script.statements[index].sql_texts
    ]
    for batch in [formulas] if is_single_pass else [[formula] for formula in formulas]:
        with executor.open_database(script) as database:
            for index, statement in enumerate(script.statements[: max(limits, default=-1) + 1]):
                if index in limits or index in storing_indexes:
                    functions = (
                        collect_names([*storing_codes, *statement.sql_texts])
                        & _FUNCTION_REPLACEMENTS.keys()
                    )
                    should_roll_back = is_single_pass or statement.exercise
                    limit = limits.get(index, DEFAULT_ROW_LIMIT)
                    with suppress(RewriteError):
                        statement = rewrite_statement(statement, _redirect_to_macros)
                    paths = list(_find_compressed_files(database))
                    function_macros = [_build_function_macro(name, paths) for name in functions]
                    for formula in batch:
                        _define_macros(database, _build_size_macro(formula), *function_macros)
                        function_macros = []
                        with database.rollback_scope() if should_roll_back else nullcontext():
                            outputs.get(index, []).append(
                                _run_with_perturbed_stats(database, statement, limit)
                            )
                else:
                    replay_setup(database, [statement])
    return outputs


def _define_macros(database: Database, *macros: tuple[str, str]) -> None:
    sql = ";".join(format_temporary_macro(signature, query) for signature, query in macros)
    database.apply(lambda session: session.try_execute(sql))


def _build_size_macro(formula: str) -> tuple[str, str]:
    new_size = f"cast_to_type(sign(x) * ({formula}), x)"
    return "fileslab_size(x, varies)", f"SELECT CASE WHEN varies THEN {new_size} ELSE x END"


def _build_function_macro(name: str, paths: Sequence[str]) -> tuple[str, str]:
    """Return the signature and body of a macro `name` that perturbs the sizes of `paths`."""
    file_column, parameters, arguments = "file_name", "", ""
    if name == "parquet_full_metadata":
        file_column = "struct_extract(parquet_file_metadata[1], 'file_name')"
    elif name.startswith("read_"):
        file_column, (parameters, arguments) = "filename", versions.READ_FILE_OPTIONS
    prefix_pattern = rf"^({re.escape(SERVER_URL[:-1])}|{re.escape(Path.cwd().as_posix())}|~|\.)/+"
    path = rf"regexp_replace(replace({file_column}, '\', '/'), {quote_literal(prefix_pattern)}, '')"
    path = rf"regexp_replace(regexp_replace({path}, '/(\.?/)+', '/', 'g'), '[^/]+/\.\./', '', 'g')"
    condition = f"list_contains([{', '.join(map(quote_literal, ['', *paths]))}], {path})"
    flagged_query = f"SELECT *, {condition} AS fileslab_varies FROM {name}(p{arguments})"
    replacements = _FUNCTION_REPLACEMENTS[name]
    query = f"SELECT * EXCLUDE (fileslab_varies) REPLACE ({replacements}) FROM ({flagged_query})"
    return f"{name}(p{parameters})", query


def _find_compressed_files(database: Database) -> Iterator[str]:
    """Yield the paths of the compressed Parquet files that the script has written so far."""
    for path in database.list_written_files():
        with open(path, "rb") as file:
            if file.read(4) not in (b"PAR1", b"PARE"):
                continue
        codec_query = f"SELECT DISTINCT compression FROM parquet_metadata({quote_literal(path)})"
        if try_query_private(codec_query) != [("UNCOMPRESSED",)]:
            yield path


def _redirect_to_macros(sql: str) -> str:
    """Return `sql` with the size reads that would bypass the macros redirected to them."""
    start = find_inner_statement(sql) if describe_statement(sql).kind == "PREPARE" else 0
    if _has_return_stats(sql[start:]) and versions.SUPPORTS_COPY_IN_CTE:
        sql = f"{sql[:start]}WITH copied AS (\n{sql[start:]}\n) FROM copied"
    return rewrite(sql, lambda node: _unqualify_size_function(node) or _wrap_copies(node))


def _has_return_stats(sql: str) -> bool:
    return (
        describe_statement(sql).kind == "COPY" and "return_stats" in describe_statement(sql).names
    )


def _run_with_perturbed_stats(database: Database, statement: Statement, limit: RowLimit) -> Output:
    """Run `statement`. If a COPY cannot be wrapped in a query, perturb its result instead."""
    output = database.run(statement, limit)
    sql = (
        database.session.resolve_prepared_sql(statement.sql_texts[-1])
        if statement.sql_texts
        else ""
    )
    if not (isinstance(output, Table) and output.rows and _has_return_stats(sql)):
        return output
    if versions.SUPPORTS_COPY_IN_CTE:
        return output
    rows = (
        ", ".join(
            f"{'NULL' if cell is None else quote_literal(str(cell))}"
            f"::{column.type} AS {column.name}"
            for cell, column in zip(row, output.columns, strict=True)
        )
        for row in output.rows
    )
    query = (
        f"SELECT * REPLACE ({_COPY_REPLACEMENTS}) FROM (SELECT {' UNION ALL SELECT '.join(rows)})"
    )
    return database.run(Statement(statement.location, query), limit)


def _unqualify_size_function(node: ast.Node) -> bool:
    """Remove the schema from a call `node` of a size function, so that it reaches the macro."""
    if not (isinstance(node, ast.Function) and node.name in _FUNCTION_REPLACEMENTS and node.schema):
        return False
    qualify_call(node)
    return True


def _wrap_copies(node: ast.Node) -> bool:
    """Follow each CTE of `node` that is a COPY with RETURN_STATS by one that changes the sizes."""
    if not isinstance(node, ast.Query):
        return False
    ctes, original_count = node.cte_map.map, len(node.cte_map.map)
    for index, cte in reversed(list(enumerate(ctes))):
        if _is_copy_with_stats(cte.value.query_node):
            inner = cte.copy()
            inner.key, inner.value = f"fileslab_copy_{index}", cte.value.copy()
            inner.value.aliases = []
            query = f"SELECT * REPLACE ({_COPY_REPLACEMENTS}) FROM {inner.key}"
            cte.value.query_node = parse(bind_to_builtins(query))
            ctes.insert(index, inner)
    return len(ctes) > original_count


def _is_copy_with_stats(query: ast.Query) -> bool:
    return isinstance(query, ast.Copy) and any(
        option.key.lower() == "return_stats" and all(item.value for item in option.value)
        for option in query.info.options
    )
