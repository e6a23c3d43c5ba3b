"""Extracts the columns, constants, predicates and join conditions that SQL statements use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fileslab.inference.relations import Column
from fileslab.inference.values import Value, parse_number
from fileslab.sql import ast
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import extract_strings, extract_words
from fileslab.sql.lineage import ColumnLineage, Derivation, SourceColumn
from fileslab.sql.parser import find_pivots
from fileslab.sql.rewrite import get_trees
from fileslab.sql.statement_info import collect_names, describe_statement

_EQUALITY_COMPARISONS = ("COMPARE_EQUAL", "COMPARE_IN", "COMPARE_NOTEQUAL", "COMPARE_NOT_IN")


@dataclass(frozen=True)
class Predicate:
    """A comparison or a function call that involves both a column and a constant."""

    column: SourceColumn
    constant: str
    kind: str
    """DuckDB's name for the comparison, or the function's name."""
    is_direct: bool
    """Whether the operand is the column itself or a cast of it, not a computed expression."""

    @property
    def is_equality_test(self) -> bool:
        """Whether the column itself is compared by =, <>, IN or NOT IN."""
        return self.is_direct and self.kind in _EQUALITY_COMPARISONS


class QueryFeatures:
    def __init__(self, codes: Iterable[str], schema: Mapping[str, Sequence[str]]) -> None:
        """`schema` maps the lower-case name of each generated table to its column names."""
        self._codes, self._schema = tuple(codes), schema
        self._predicates_by_column: dict[Column, list[Predicate]] = {}
        self._trees = {code: get_trees(code) for code in self._codes}
        self._nodes = list(ast.walk(list(self._trees.values())))

    def find_nodes[NodeT: ast.Node](self, node_type: type[NodeT]) -> list[NodeT]:
        return [node for node in self._nodes if isinstance(node, node_type)]

    def find_calls(self, *names: str) -> list[ast.Call]:
        return [call for call in self.find_nodes(ast.Call) if call.name in names]

    @cached_property
    def _views(self) -> dict[str, ast.Query]:
        """The query of each view and derived table that the statements create."""
        return {
            name: trees[0]
            for code, trees in self._trees.items()
            if describe_statement(code).kind == "CREATE" and len(trees) == 1
            for name in analyze_dependencies(code).writes - self._schema.keys()
        }

    @cached_property
    def _lineage(self) -> ColumnLineage:
        queries = (tree for trees in self._trees.values() for tree in trees)
        return ColumnLineage(queries, self._schema, self._views)

    @cached_property
    def _using_columns(self) -> list[str]:
        return [name.lower() for join in self.find_nodes(ast.Join) for name in join.using_columns]

    @cached_property
    def names(self) -> frozenset[str]:
        return collect_names(self._codes).union(self._using_columns, map(str.lower, self.constants))

    @cached_property
    def unparsed_words(self) -> frozenset[str]:
        """The words of each statement that has a part without a syntax tree, such as MERGE."""
        kinds = ((code, describe_statement(code).kind) for code in self._codes)
        return collect_names(
            code for code, kind in kinds if kind == "MERGE_INTO" or find_pivots(code)
        )

    @cached_property
    def _read_columns(self) -> list[SourceColumn]:
        # A string may be a key or a path into JSON.
        words = self.unparsed_words.union(self._using_columns, *map(extract_words, self.constants))
        references = self.find_columns(self.find_nodes(ast.ColumnRef))
        return [*{*references, *(SourceColumn("", word) for word in words)}]

    def reads(self, column: Column) -> bool:
        """Return whether a statement may reference `column`, other than through *."""
        return includes_column(self._read_columns, column)

    def is_joined(self, column: Column) -> bool:
        return any(includes_column(pair, column) for pair in self.join_pairs)

    @property
    def selects_all(self) -> bool:
        """Whether the top-level select list of a statement contains *."""
        return any(
            isinstance(item, ast.Star)
            for code, trees in self._trees.items()
            for query in trees[-1:]
            if describe_statement(code).kind == "SELECT" and isinstance(query, ast.Select)
            if not (find_pivots(code) or isinstance(query.from_table, ast.Pivot))
            for item in query.select_list
        )

    @cached_property
    def constants(self) -> list[str]:
        """The distinct strings and numbers. Statements with no syntax tree give only strings."""
        string_literals = (text for code in self._codes for text in extract_strings(code))
        return list(dict.fromkeys([*_get_texts(self.find_nodes(ast.Constant)), *string_literals]))

    @cached_property
    def numbers(self) -> list[Value]:
        return [value for value in map(parse_number, self.constants) if value is not None]

    @cached_property
    def predicates(self) -> list[Predicate]:
        predicates = []
        for node in self.find_nodes(ast.Expression):
            operands = _get_operands(node)
            kind = node.function_name if isinstance(node, ast.Function) else node.type
            constant_operands = [
                operand for operand in operands if not self.find_columns([operand])
            ]
            predicates += [
                Predicate(
                    column, constant, kind, column in self.find_columns([operand], Derivation.CAST)
                )
                for constant in _get_texts(
                    ast.find_outside_subqueries(constant_operands, ast.Constant)
                )
                for operand in operands
                for column in self.find_columns([operand])
            ]
        return list(dict.fromkeys(predicates))

    @cached_property
    def join_pairs(self) -> list[tuple[SourceColumn, SourceColumn]]:
        """The column pairs of equality conditions, IN subqueries and USING clauses."""
        comparisons = self.find_nodes(ast.Comparison)
        operands = [(node.left, node.right) for node in comparisons if node.type == "COMPARE_EQUAL"]
        for subquery in self.find_nodes(ast.Subquery):
            if subquery.child and isinstance(subquery.query, ast.Select):
                operands.append((subquery.child, subquery.query.select_list[0]))
        pairs = [
            (left_column, right_column)
            for left, right in operands
            for left_column in self.find_columns([left], Derivation.CAST)
            for right_column in self.find_columns([right], Derivation.CAST)
        ]
        return pairs + [
            (SourceColumn("", name), SourceColumn("", name)) for name in self._using_columns
        ]

    def get_predicates(self, column: Column) -> list[Predicate]:
        if column not in self._predicates_by_column:
            self._predicates_by_column[column] = [
                predicate
                for predicate in self.predicates
                if includes_column([predicate.column], column)
            ]
        return self._predicates_by_column[column]

    def are_joined(self, left: Column, right: Column) -> bool:
        """Return whether a statement joins on `left` = `right`, in either order."""
        pairs = (pair for join_pair in self.join_pairs for pair in (join_pair, join_pair[::-1]))
        return any(
            includes_column([first], left) and includes_column([second], right)
            for first, second in pairs
        )

    def find_columns(
        self,
        expressions: Iterable[ast.Expression],
        max_derivation: Derivation = Derivation.CONTROL,
    ) -> list[SourceColumn]:
        """Return the source columns of `expressions`, at most by `max_derivation`."""
        find_sources = self._lineage.find_sources
        return [column for item in expressions for column in find_sources(item, max_derivation)]


def includes_column(source_columns: Iterable[SourceColumn], column: Column) -> bool:
    """Return whether one of `source_columns` may be `column`."""
    tables = ("", normalize_table_name(column.relation.source))
    return any(item.name == column.name and item.table in tables for item in source_columns)


def normalize_table_name(source: str) -> str:
    """Return the table name `source` without its schema, in lower case."""
    return source.rpartition(".")[2].lower()


def _get_texts(constants: Iterable[ast.Constant]) -> list[str]:
    return [constant.literal.text for constant in constants if not constant.is_null]


def _get_operands(node: ast.Expression) -> list[ast.Expression]:
    """Return the operands of `node` if it is a comparison or a function call."""
    match node:
        case ast.Function():
            return node.operands
        case ast.Comparison():
            return [node.left, node.right]
        case ast.Between():
            return [node.input, node.lower, node.upper]
        case ast.Operator() if node.type.startswith("COMPARE_"):
            return node.children
    return []
