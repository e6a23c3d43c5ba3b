"""Compare the schemas that a solution and an answer leave behind.

A CHECK constraint is compared by the rows that it refuses, and a default by its value.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from fileslab.core.errors import CourseError
from fileslab.core.models import Column, Statement, Table
from fileslab.engine.catalog import format_short_name
from fileslab.engine.session import Session
from fileslab.grading.columns import normalize_type
from fileslab.sql import ast
from fileslab.sql.lexer import extract_words, get_token_keys, quote_identifier, quote_literal
from fileslab.sql.parser import try_query_private
from fileslab.sql.rewrite import find_nodes, find_queries
from fileslab.sql.volatility import may_be_volatile

SCHEMA_KINDS = ("CREATE", "ALTER", "DROP")
_FACT_COLUMNS = tuple(Column(name, "varchar") for name in ("of", "property", "value"))
_MAX_PROBE_ROWS = 400
_FIXED_PROBES = (
    "0",
    "1",
    "-1",
    "0.5",
    "2",
    "1000000",
    "-1000000",
    "",
    " ",
    "a",
    "A",
    "true",
    "false",
    "1900-01-01",
    "2000-01-01",
    "2999-01-01",
)
_PATH = "database_name, schema_name"
_OBJECTS_QUERY = f"""
    SELECT {_PATH}, table_name, 'table' FROM duckdb_tables() UNION ALL
    SELECT {_PATH}, view_name, 'view' FROM duckdb_views() WHERE NOT internal UNION ALL
    SELECT database_name, 'main', schema_name, 'schema' FROM duckdb_schemas()
        WHERE NOT internal UNION ALL
    SELECT {_PATH}, sequence_name, concat('sequence from ', start_value, ' by ', increment_by)
        FROM duckdb_sequences() UNION ALL
    SELECT {_PATH}, type_name, concat('type ', logical_type, labels::VARCHAR)
        FROM duckdb_types() WHERE NOT internal"""
_COLUMNS_QUERY = f"""SELECT {_PATH}, table_name, column_name, data_type, column_default, is_nullable
    FROM duckdb_columns() WHERE NOT internal ORDER BY column_index"""
_CONSTRAINTS_QUERY = f"""
    SELECT {_PATH}, table_name, constraint_type, expression, constraint_column_names,
        referenced_table FROM duckdb_constraints() WHERE constraint_type <> 'NOT NULL' UNION ALL
    SELECT {_PATH}, table_name, if(is_unique, 'UNIQUE INDEX', 'INDEX'), expressions::VARCHAR,
        [], NULL FROM duckdb_indexes()"""

type Fact = tuple[str, str, str]
"""The name of an object, one of its properties, and that property's value."""


@dataclass(frozen=True)
class Catalog:
    """All names are in lower case, and without the default database and schema."""

    kinds: Mapping[str, str]
    columns: Mapping[str, Mapping[str, tuple[str, str | None, bool]]]
    """By table and column: the type, the default's SQL and whether NULL is allowed."""
    constraints: Sequence[tuple[str, str, str | None, Sequence[str], str | None]]
    """The table, the kind, any expression, the columns and any referenced table of each."""


def read_catalog(session: Session) -> Catalog:
    def fetch_named(query: str) -> list[tuple[Any, ...]]:
        rows = session.fetch_wrapped("FROM fileslab_rows", query)
        if rows is None:
            raise CourseError(
                "the catalog can't be read", "This is a bug in fileslab. Please report it."
            )
        return [(format_short_name(row[:3]).lower(), *row[3:]) for row in rows]

    columns: dict[str, dict[str, tuple[str, str | None, bool]]] = {}
    for table, name, data_type, default, is_nullable in fetch_named(_COLUMNS_QUERY):
        columns.setdefault(table, {})[name.lower()] = data_type, default, is_nullable
    return Catalog(dict(fetch_named(_OBJECTS_QUERY)), columns, fetch_named(_CONSTRAINTS_QUERY))


def describe_catalogs(
    solution: Statement, initial: Catalog, expected: Catalog, actual: Catalog
) -> tuple[Table, Table]:
    """Return the facts of `expected` and `actual` on what `solution` has changed since `initial`.

    The other objects of `initial` must keep their kind. An answer's scratch objects are ignored.
    """
    changed = [
        name
        for name in expected.kinds
        if _get_definition(expected, name) != _get_definition(initial, name)
    ]
    # The types of a query's result need only fit, as in any other exercise.
    has_declared_types = not (
        find_queries(solution.code) or "as" in get_token_keys(solution.code)[:8]
    )
    checks = [
        item[2] or ""
        for catalog in (expected, actual)
        for item in catalog.constraints
        if item[1] == "CHECK"
    ]

    def iter_facts(catalog: Catalog) -> Iterator[Fact]:
        for name in sorted({*initial.kinds, *expected.kinds} - {"reject_scans", "reject_errors"}):
            yield name, "is", catalog.kinds.get(name, "missing")
        for name in (name for name in changed if catalog.kinds.get(name) == "table"):
            yield from _describe_constraints(catalog, name)
            yield from _probe_checks(catalog, name, expected.columns.get(name, {}), checks)
            for column in catalog.columns[name]:
                old_type = initial.columns.get(name, {}).get(column, ("",))[0]
                yield from _describe_column(
                    catalog, name, column, old_type if has_declared_types else None
                )

    expected_facts, actual_facts = (list(iter_facts(catalog)) for catalog in (expected, actual))
    # Thousands of probes can be refused, and only those on which the two disagree are of interest.
    common = {fact for fact in {*expected_facts} & {*actual_facts} if fact[1] == "refuses"}
    expected_table, actual_table = (
        Table(_FACT_COLUMNS, tuple(fact for fact in facts if fact not in common))
        for facts in (expected_facts, actual_facts)
    )
    return expected_table, actual_table


def _get_definition(catalog: Catalog, name: str) -> object:
    constraints = [item for item in catalog.constraints if item[0] == name]
    return catalog.kinds.get(name), catalog.columns.get(name), constraints


def _describe_column(
    catalog: Catalog, table: str, name: str, old_type: str | None
) -> Iterator[Fact]:
    """Yield the facts of a column. Its type is exact if altered, and omitted for None."""
    data_type, default, is_nullable = catalog.columns[table][name]
    label = f"{table}.{name}"
    if old_type is not None:
        yield (
            label,
            "type",
            data_type if old_type else normalize_type(Column(name, data_type.lower())).upper(),
        )
    if not is_nullable:
        yield label, "constraint", "NOT NULL"
    if default and may_be_volatile([default]):
        yield label, "default", "differs for each row"
    elif default:
        rows = try_query_private(f"SELECT ({default})::{data_type}::VARCHAR")
        # A sequence or a generated column can't be evaluated alone.
        if value := rows[0][0] if rows else "computed":
            yield label, "default", value


def _describe_constraints(catalog: Catalog, table: str) -> set[Fact]:
    """Return the keys and indexes of `table`, without their names."""
    facts = set()
    for owner, kind, expression, columns, parent in catalog.constraints:
        if owner == table and kind != "CHECK":
            text = ", ".join(sorted(columns)) or re.sub(r"[\[\]'\"]", "", expression or "")
            reference = f" references {parent}" if parent else ""
            facts.add((table, kind.lower(), f"({text}){reference}".lower()))
    return facts


def _probe_checks(
    catalog: Catalog,
    table: str,
    columns: Mapping[str, tuple[str, str | None, bool]],
    all_checks: Sequence[str],
) -> Iterator[Fact]:
    """Yield the probe rows that the CHECK constraints of `table` refuse.

    Both catalogs get the same probes: values of `columns` near the constants of `all_checks`.
    """
    checks = [item[2] or "" for item in catalog.constraints if item[:2] == (table, "CHECK")]
    names = [
        name
        for name in columns
        if any(extract_words(name) <= extract_words(item) for item in all_checks)
    ]
    if not (checks and names):
        return
    probes = [
        _list_probes(columns[name][0], all_checks) + ([None] if columns[name][2] else [])
        for name in names
    ]
    rng = Random(0)
    rows = list(itertools.islice(itertools.product(*probes), _MAX_PROBE_ROWS + 1))
    if len(rows) > _MAX_PROBE_ROWS:
        rows = [tuple(map(rng.choice, probes)) for _ in range(10 * _MAX_PROBE_ROWS)]
    values = ", ".join(
        f"({', '.join(quote_literal(cell) if cell is not None else 'NULL' for cell in row)})"
        for row in rows
    )
    casts = (
        f"#{position}::{columns[name][0]} AS {quote_identifier(name)}"
        for position, name in enumerate(names, 1)
    )
    refused = try_query_private(
        "SELECT DISTINCT COLUMNS(*)::VARCHAR"
        f" FROM (SELECT {', '.join(casts)} FROM (VALUES {values}))"
        f" WHERE {' OR '.join(f'coalesce(TRY(({check}) IS false), true)' for check in checks)}"
    )
    if refused is None:
        # It needs a macro or a column that the probes lack, so only its text can be compared.
        yield from ((table, "check", " ".join(get_token_keys(check))) for check in checks)
    for row in sorted(refused or (), key=repr):
        cells = (
            f"{name} = {'NULL' if cell is None else cell!r}"
            for name, cell in zip(names, row, strict=True)
        )
        yield table, "refuses", ", ".join(cells)


def _list_probes(data_type: str, checks: Sequence[str]) -> list[str | None]:
    """Return values of `data_type`: fixed ones, and those near each constant of `checks`."""
    constants = [item for check in checks for item in find_nodes(f"SELECT {check}", ast.Constant)]
    texts = [constant.literal.text for constant in constants if not constant.is_null]
    lengths = [length for length in map(ast.get_integer, constants) if length and 0 < length < 1000]
    texts += [
        *_FIXED_PROBES,
        *("a" * (length + delta) for length in lengths for delta in (-1, 0, 1)),
    ]
    variants = """[t, upper(t), lower(t), t || 'a', 'a' || t, 'a' || replace(t, '%', 'a'),
        replace(replace(t, '%', 'a'), '_', 'a'), (d - 1)::VARCHAR, (d + 1)::VARCHAR, (-n)::VARCHAR,
        (n - 1)::VARCHAR, (n + 1)::VARCHAR, (n - 0.01)::VARCHAR, (n + 0.01)::VARCHAR]"""
    rows = try_query_private(
        f"""SELECT DISTINCT TRY_CAST(probe AS {data_type})::VARCHAR AS cell
        FROM (SELECT unnest({variants}) AS probe
        FROM (SELECT t, TRY_CAST(t AS DECIMAL(30, 4)) AS n, TRY_CAST(t AS DATE) AS d
        FROM unnest([{", ".join(map(quote_literal, texts))}]) AS texts(t)))
        WHERE cell IS NOT NULL ORDER BY cell"""
    )
    return [cell for (cell,) in rows or ()]
