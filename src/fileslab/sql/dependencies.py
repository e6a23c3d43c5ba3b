"""The one dependency analysis: what a statement reads, writes and defines.

Each set may have too many names, but never too few. All names are in lower case.
"""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import dropwhile, pairwise, takewhile

from fileslab.sql import ast
from fileslab.sql.lexer import (
    Token,
    extract_strings,
    extract_words,
    get_token_keys,
    get_top_level_tokens,
    tokenize,
)
from fileslab.sql.parser import find_pivots
from fileslab.sql.paths import find_path_candidates, normalize_path
from fileslab.sql.rewrite import find_nodes, get_nodes
from fileslab.sql.statement_info import describe_statement

type Definition = tuple[frozenset[str], str]
"""The names by which a statement can be invoked later, and its SQL."""

_ROW_MODIFICATIONS = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO")
_KINDS_WITH_TARGET = (*_ROW_MODIFICATIONS, "CREATE", "ALTER", "DROP", "PREPARE")
_KINDS_WITH_TREE = ("SELECT", "INSERT", "UPDATE", "DELETE", "CREATE")
_KEYWORDS_BEFORE_TARGET = extract_words(
    """alter copy create delete drop exists from function if ignore index insert into macro merge
    not or prepare recursive replace schema sequence set table temp temporary truncate type unique
    update variable view"""
)
_FUNCTIONS_TAKING_NAMES = frozenset({"query", "query_table", "getvariable", "nextval", "currval"})
# Longer statements are lists of literal rows.
_MAX_ANALYZED_LENGTH = 20_000


class Dependencies:
    """Those of one statement. Each is computed when it is first needed."""

    def __init__(self, sql: str) -> None:
        self._sql, self._info = sql, describe_statement(sql)

    @property
    def is_plain_insert(self) -> bool:
        """Whether it inserts literal rows. A set-up may have thousands, not worth a tree each."""
        return self._info.kind == "INSERT" and extract_words(self._sql).isdisjoint(["from", "with"])

    @cached_property
    def tables(self) -> frozenset[str]:
        """The tables and views that it reads or modifies."""
        sql, info = self._sql, self._info
        if self.is_plain_insert:
            return self.writes
        if info.has_dynamic_sql or info.calls & {"query", "query_table"}:
            return extract_words(sql) | _get_identifiers(tokenize(sql))
        # A macro's body need not be a query.
        is_macro = self.is_lazy and "view" not in self._leading_keywords
        if info.kind not in _KINDS_WITH_TREE or is_macro or find_pivots(sql) or not get_nodes(sql):
            return _get_identifiers(tokenize(sql))
        names = [table.table_name for table in find_nodes(sql, ast.BaseTable)]
        names += [insert.table for insert in find_nodes(sql, ast.Insert)]
        names += [copy.info.table for copy in find_nodes(sql, ast.Copy)]
        # A table function may take a table's name.
        calls = (table.function for table in find_nodes(sql, ast.TableFunction))
        operands = (operand for call in calls for operand in call.operands)
        names += [item.literal.text for item in operands if isinstance(item, ast.Constant)]
        return frozenset(map(str.lower, [*names, *(self.writes if info.kind == "INSERT" else ())]))

    @cached_property
    def objects(self) -> frozenset[str]:
        """The words in the names of all that it uses: tables, schemas, macros, variables, types."""
        sql, info = self._sql, self._info
        is_opaque = info.kind != "SELECT" or info.calls & _FUNCTIONS_TAKING_NAMES
        if is_opaque or find_pivots(sql) or not get_nodes(sql):
            return extract_words(sql)
        names = []
        for node in get_nodes(sql):
            if isinstance(node, ast.BaseTable):
                names += [node.catalog_name, node.schema_name, node.table_name]
            elif isinstance(node, ast.Call):
                names += [node.catalog, node.schema, node.function_name]
        return extract_words(" ".join(names))

    @cached_property
    def paths(self) -> list[str]:
        """The texts that may be paths, globs or parts of paths."""
        return find_path_candidates(self._sql) if len(self._sql) <= _MAX_ANALYZED_LENGTH else []

    @property
    def lists_tables(self) -> bool:
        """Whether it enumerates the catalog, as SHOW TABLES and EXPORT DATABASE do."""
        is_show = any(not node.query for node in find_nodes(self._sql, ast.Show))
        return is_show or self._info.kind in ("EXPORT", "COPY_DATABASE")

    @cached_property
    def writes(self) -> frozenset[str]:
        """Its `target`, or all its words if it writes to something whose name can't be found."""
        if self._info.kind == "INVALID":
            return frozenset()
        return self.target or (extract_words(self._sql) if self._has_target else frozenset())

    @cached_property
    def target(self) -> frozenset[str]:
        """The name, whole and in words, of what it creates, modifies or drops, if that is known.

        For a statement with a syntax error, it is the name after the leading keywords.
        """
        kind, top_level = self._info.kind, get_top_level_tokens(self._sql)
        if kind == "ATTACH":
            aliases = [alias.text for word, alias in pairwise(top_level) if word.key == "as"]
            file_name = posixpath.basename("".join(extract_strings(self._sql)[:1]))
            return extract_words(aliases[0] if aliases else file_name.split(".")[0])
        is_malformed = kind == "INVALID" and self._leading_keywords - {"from", "table"}
        return self._find_target(top_level) if self._has_target or is_malformed else frozenset()

    @property
    def _has_target(self) -> bool:
        kind = self._info.kind
        is_import = kind == "COPY" and all(
            token.key != "to" for token in get_top_level_tokens(self._sql)
        )
        return kind in _KINDS_WITH_TARGET or is_import or self._sets_variable

    @property
    def written_paths(self) -> list[str]:
        """The files and directories that a COPY or an EXPORT may write."""
        if self._info.kind not in ("COPY", "EXPORT") or self.writes:
            return []
        return [
            normalize_path(token.value)
            for token in get_top_level_tokens(self._sql)
            if token.kind == "string"
        ]

    @property
    def is_lazy(self) -> bool:
        """Whether it defines a view or a macro, whose SQL runs only when that is used."""
        is_definition = self._info.kind in ("CREATE", "ALTER")
        return is_definition and not self._leading_keywords.isdisjoint(
            ["view", "macro", "function"]
        )

    @property
    def defines(self) -> frozenset[str]:
        """The name of the view, macro, variable or prepared statement that it defines."""
        is_definition = self.is_lazy or self._sets_variable or self._info.kind == "PREPARE"
        return self.writes if is_definition else frozenset()

    @property
    def _sets_variable(self) -> bool:
        return self._info.kind == "SET" and get_token_keys(self._sql)[:2] == ("set", "variable")

    @cached_property
    def _leading_keywords(self) -> frozenset[str]:
        return frozenset(takewhile(_KEYWORDS_BEFORE_TARGET.__contains__, get_token_keys(self._sql)))

    def _find_target(self, top_level: Sequence[Token]) -> frozenset[str]:
        """Return the name that follows the leading keywords. It is empty if there is none."""
        if top_level[0].key == "with":
            verbs = ("insert", "update", "delete", "merge")
            top_level = list(dropwhile(lambda token: token.key not in verbs, top_level))
        rest = list(dropwhile(lambda token: token.key in _KEYWORDS_BEFORE_TARGET, top_level))
        while rest[1:] and rest[1].text == ".":
            rest = rest[2:]
        if not _get_identifiers(rest[:1]) - {"as", "values", "select", "where"}:
            return frozenset()
        is_rename = self._info.kind == "ALTER" and "rename" in get_token_keys(self._sql)
        names = _get_identifiers([rest[0], rest[-1]] if is_rename else rest[:1])
        return names.union(*map(extract_words, names))


@lru_cache(maxsize=4096)
def analyze_dependencies(sql: str) -> Dependencies:
    return Dependencies(sql)


def include_definitions(statements: Iterable[str], definitions: Sequence[Definition]) -> list[str]:
    """Return `statements`, and the SQL of each of the `definitions` that they use transitively."""
    closure = list(dict.fromkeys(statements))
    for statement in closure:
        used = (sql for names, sql in definitions if names & extract_words(statement))
        closure += [sql for sql in used if sql not in closure]
    return closure


def _get_identifiers(candidates: Iterable[Token]) -> frozenset[str]:
    names = (token.value.lower() for token in candidates if token.kind in ("word", "quoted"))
    return frozenset(names)
