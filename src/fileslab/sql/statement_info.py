"""Determines a statement's kind, referenced names and side effects with DuckDB's parser.

DuckDB provides a syntax tree only for a query. For any other statement it provides the kind, and
every word is treated as a referenced name. The analysis is therefore conservative: it can
overestimate what a statement does, which costs time, but never underestimates it.
"""

import json
import re
from collections.abc import Iterable, Set
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from fileslab.sql.lexer import extract_words, get_token_keys, get_top_level_tokens
from fileslab.sql.parser import get_hidden_pivots, get_statement_kind, serialize


class Effect(IntEnum):
    """The scope of the state that a statement can change."""

    NONE = 0
    DATA = 1
    """Tables and files."""
    CONNECTION = 2
    """Also state that lasts as long as the connection or its tables: variables, sequences, etc."""
    INSTANCE = 3
    """Any state of the database instance."""


_DML_KINDS = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO")
_EFFECT_BY_KIND = (
    dict.fromkeys(("SELECT", "INVALID"), Effect.NONE)
    | dict.fromkeys((*_DML_KINDS, "CREATE", "ALTER", "DROP", "COPY", "EXPORT"), Effect.DATA)
    | dict.fromkeys(("TRANSACTION", "PREPARE", "EXECUTE", "CALL"), Effect.CONNECTION)
)
_MODIFYING_NODE_TYPES = {f"{kind}_QUERY_NODE" for kind in ("INSERT", "UPDATE", "DELETE", "COPY")}
_DYNAMIC_SQL_CALLS = frozenset({"query", "json_execute_serialized_sql"})
_REJECT_OPTIONS = frozenset({"store_rejects", "rejects_table", "rejects_scan"})
# current_query() has no side effect. It is listed because such a statement must run unmodified.
_CONNECTION_CALLS = frozenset({"nextval", "setval", "setseed", "current_query"})
_INSTANCE_CALLS = _DYNAMIC_SQL_CALLS | {
    *("secret", "repository", "checkpoint", "force_checkpoint", "write_log"),
    *("enable_logging", "disable_logging", "truncate_duckdb_logs"),
    *("enable_profiling", "disable_profiling", "add_grammar_extension", "remove_grammar_extension"),
    *(f"{verb}_external_resource" for verb in ("create", "destroy", "register", "deregister")),
    "register_external_resource_type",
}
# After one of these, every query advances the random generator, is logged or is parsed differently.
_MODE_SWITCHES = frozenset(
    {"setseed", "enable_logging", "add_grammar_extension"}
    | {"active_grammar_extensions", "current_dialect"}
)
_WORDS_WITH_EFFECT = frozenset({"insert", "update", "delete", "truncate", "copy"}).union(
    _INSTANCE_CALLS, _CONNECTION_CALLS, _REJECT_OPTIONS
)
_SESSION_SETTINGS = ("variable", "timezone", "time")
_CONNECTION_PRAGMAS = extract_words(
    "collations disable_optimizer enable_optimizer platform show show_tables table_info version"
)
_INTERNAL_NAME = re.compile(
    r"duckdb_|pragma|pg_|sqlite_|information_schema|txid_|current_\w+_id|reject|query_table|stats$"
)


class StatementInfo:
    """What one statement is, and may do. A query's tree is read only if its words leave a doubt."""

    def __init__(self, sql: str) -> None:
        self._sql = sql
        self.kind = get_statement_kind(sql)
        """DuckDB's statement type, such as SELECT or CREATE."""

    @property
    def calls(self) -> frozenset[str]:
        """The functions that the statement may call, in lower case."""
        return self._summary.calls

    @property
    def names(self) -> frozenset[str]:
        """`calls`, plus the tables, columns and options that the statement may reference."""
        return self._summary.names

    def references(self, identifiers: Set[str]) -> bool:
        """Return whether `names` has one of the lower-case `identifiers`."""
        return not (
            identifiers.isdisjoint(extract_words(self._sql)) or identifiers.isdisjoint(self.names)
        )

    @cached_property
    def effect(self) -> Effect:
        sql, kind = self._sql, self.kind
        if kind == "SELECT" and _WORDS_WITH_EFFECT.isdisjoint(extract_words(sql)):
            return Effect.NONE
        effect = _EFFECT_BY_KIND.get(kind, Effect.INSTANCE)
        if self._summary.modifies_data:
            effect = Effect.DATA
        elif kind == "EXPLAIN" and (start := find_inner_statement(sql)):
            effect = describe_statement(sql[start:]).effect
        elif kind in ("SET", "PRAGMA") and _is_connection_scoped(sql):
            effect = Effect.CONNECTION
        return max(effect, _get_call_effect(self.calls, self.names))

    @cached_property
    def returns_no_rows(self) -> bool:
        """Whether the statement is known to return no rows."""
        if self.kind in _DML_KINDS:
            # Appending a RETURNING clause is valid only if the statement has none.
            extended_sql = f"{self._sql}\nRETURNING 1"
            return "returning" not in self.names or get_statement_kind(extended_sql) != "INVALID"
        is_silent = self.kind in ("CREATE", "ALTER", "DROP", "SET", "TRANSACTION")
        return is_silent and "secret" not in self.names

    @property
    def changes_later_queries(self) -> bool:
        """Whether every query after this statement has a side effect."""
        return bool(self.calls & _MODE_SWITCHES)

    @property
    def has_dynamic_sql(self) -> bool:
        return self.kind == "SELECT" and bool(self.calls & _DYNAMIC_SQL_CALLS)

    @cached_property
    def _summary(self) -> _Summary:
        if self.kind == "SELECT" and (tree := serialize(self._sql)):
            return _summarize_query(self._sql, tree)
        words = extract_words(self._sql)
        return _Summary(words, words, modifies_data=False)


class _Summary(NamedTuple):
    calls: frozenset[str]
    names: frozenset[str]
    modifies_data: bool


@lru_cache(maxsize=4096)
def describe_statement(sql: str) -> StatementInfo:
    """Return the kind, referenced names and effect of the statement `sql`."""
    return StatementInfo(sql)


def _is_connection_scoped(sql: str) -> bool:
    """Return whether the SET or PRAGMA statement `sql` can affect only its own connection."""
    verb, name, *_ = get_token_keys(sql)
    return verb == "use" or name in (_CONNECTION_PRAGMAS if verb == "pragma" else _SESSION_SETTINGS)


def _summarize_query(sql: str, tree: str) -> _Summary:
    calls, names, node_types = set[str](), set[str](), set[str]()

    # This reads the JSON directly, which is faster than creating typed nodes.
    def visit_node(node: dict[str, Any]) -> None:
        if "function_name" in node:
            calls.add(node["function_name"].lower())
        elif "column_names" in node:
            names.update(node["column_names"])
        elif "table_name" in node:
            names.update((node["table_name"], node.get("schema_name", "")))
        elif "sample_size" in node:
            names.add("sample")
        elif "cte_map" in node:
            node_types.add(node["type"])
        elif "name" in node:
            names.add(node["name"])

    json.loads(tree, object_hook=visit_node)
    has_embedded_sql = (
        calls & {"query_table", *_DYNAMIC_SQL_CALLS} or "COPY_QUERY_NODE" in node_types
    )
    unparsed_texts = [sql] if has_embedded_sql else get_hidden_pivots(tree)
    calls.update(*map(extract_words, unparsed_texts))
    all_names = frozenset(name.lower() for name in names | calls)
    return _Summary(frozenset(calls), all_names, bool(node_types & _MODIFYING_NODE_TYPES))


def _get_call_effect(calls: Iterable[str], names: Iterable[str]) -> Effect:
    if not _INSTANCE_CALLS.isdisjoint(calls):
        return Effect.INSTANCE
    is_pure = _CONNECTION_CALLS.isdisjoint(calls) and _REJECT_OPTIONS.isdisjoint(names)
    return Effect.NONE if is_pure else Effect.CONNECTION


def find_inner_statement(sql: str) -> int:
    """Return the offset of the statement inside the EXPLAIN or PREPARE `sql`, or 0 if none."""
    starts = (token.start for token in get_top_level_tokens(sql)[1:6])
    return next((start for start in starts if get_statement_kind(sql[start:]) != "INVALID"), 0)


def collect_names(codes: Iterable[str]) -> frozenset[str]:
    """Return the names that any of the statements `codes` may reference."""
    return frozenset[str]().union(*(describe_statement(code).names for code in codes))


def reads_internals(codes: Iterable[str]) -> bool:
    """Return whether `codes` may read the catalog, a statistic or other state of DuckDB itself."""
    return any(map(_INTERNAL_NAME.match, collect_names(codes)))
