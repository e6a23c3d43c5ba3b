"""Typed nodes for the syntax trees that DuckDB serializes as JSON.

A node's attributes are the keys of DuckDB's JSON object, so a tree is loaded and dumped without
conversion. Only the attributes that fileslab uses are declared. Nodes compare by identity.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

type Tree = Node | Sequence[Tree] | None
"""A node, an absent clause, or any nesting of lists of those."""


class Node:
    def copy(self) -> Self:
        """Return a shallow copy."""
        duplicate = object.__new__(type(self))
        duplicate.__dict__ = dict(vars(self))
        return duplicate

    def replace_with(self, other: Node) -> None:
        """Turn this node into a shallow copy of `other`, so that its parent holds that instead."""
        self.__class__, self.__dict__ = type(other), dict(vars(other))

    def get_children(self) -> list[Tree]:
        """Return the attributes that hold a node or a list."""
        return [value for value in vars(self).values() if isinstance(value, Node | list)]


class Entry[Item](Node):
    """An item of a map, such as a CTE, a REPLACE item or a COPY option."""

    key: str
    value: Item


# Expressions


class Expression(Node):
    type: str
    """Such as COMPARE_EQUAL, CONJUNCTION_AND or OPERATOR_COALESCE."""
    alias: str

    def with_alias(self, alias: str) -> Self:
        """Return a shallow copy that has `alias`."""
        duplicate = self.copy()
        duplicate.alias = alias
        return duplicate


class ColumnRef(Expression):
    column_names: list[str]
    """The parts of a dotted name: any qualifiers, the column, and any struct fields."""

    @property
    def name(self) -> str:
        return self.column_names[-1].lower()


class Literal(Node):
    kind: str
    text: str


class Constant(Expression):
    literal: Literal

    @property
    def is_null(self) -> bool:
        return self.literal.kind in ("NULL", "NULL_LITERAL")


class Argument(Node):
    name: str
    expression: Expression


class SortKey(Node):
    expression: Expression
    null_order: str


class QualifiedName(Node):
    path: list[str]


class Call(Expression):
    function_name: str
    catalog: str
    schema: str
    qualified_name: QualifiedName
    arguments: list[Argument]
    distinct: bool

    @property
    def name(self) -> str:
        return self.function_name.lower()

    @property
    def operands(self) -> list[Expression]:
        return [argument.expression for argument in self.arguments]


class Function(Call):
    """A call of a scalar, aggregate or table function, or an operator that DuckDB treats as one."""

    filter: Expression | None
    order_bys: OrderBy
    is_operator: bool


class Window(Call):
    partitions: list[Expression]
    orders: list[SortKey]
    arg_orders: list[SortKey]
    start: str
    end: str


class Operator(Expression):
    """Such as IN, IS NULL, COALESCE or a subscript."""

    children: list[Expression]


class Conjunction(Expression):
    children: list[Expression]


class Comparison(Expression):
    left: Expression
    right: Expression


class Between(Expression):
    input: Expression
    lower: Expression
    upper: Expression


class TypeName(Node):
    type_name: str


class Cast(Expression):
    child: Expression
    type_expr: TypeName


class Star(Expression):
    relation_name: str
    exclude_list: list[str]
    replace_list: list[Entry[Expression]]
    rename_list: list[Rename]
    columns: bool
    """Whether it is COLUMNS(...)."""


class Rename(Node):
    key: RenamedColumn
    value: str


class RenamedColumn(Node):
    column: str


class SelectStatement(Node):
    node: Query


class Subquery(Expression):
    subquery: SelectStatement
    subquery_type: str
    """SCALAR, EXISTS, NOT_EXISTS or ANY."""
    child: Expression | None
    """The left operand of IN or ANY."""

    @property
    def query(self) -> Query:
        return self.subquery.node


# The items of a FROM clause


class Sample(Node):
    seed: int
    repeatable: bool


class TableRef(Node):
    alias: str
    column_name_alias: Sequence[str] = ()


class EmptyTable(TableRef):
    """The FROM clause of a query that has none."""


class BaseTable(TableRef):
    """A table, a view, a CTE or a file, by its name."""

    catalog_name: str
    schema_name: str
    table_name: str


class TableFunction(TableRef):
    function: Function


class DerivedTable(TableRef):
    subquery: SelectStatement

    @property
    def query(self) -> Query:
        return self.subquery.node


class Join(TableRef):
    left: TableRef
    right: TableRef
    condition: Expression | None
    join_type: str
    ref_type: str
    """REGULAR, CROSS, ASOF, POSITIONAL and the like."""
    using_columns: list[str]


class Pivot(TableRef):
    source: TableRef
    aggregates: list[Expression]


class Show(TableRef):
    """DESCRIBE, SUMMARIZE or SHOW."""

    show_type: str
    query: Query | None


# Queries


class Modifier(Node):
    pass


class OrderBy(Modifier):
    orders: list[SortKey]


class Limit(Modifier):
    limit: Expression | None
    offset: Expression | None


class Distinct(Modifier):
    distinct_on_targets: list[Expression]


class CteDefinition(Node):
    aliases: list[str]
    query_node: Query


class CteMap(Node):
    map: list[Entry[CteDefinition]]


class Query(Node):
    modifiers: list[Modifier]
    cte_map: CteMap

    def get_modifier[Kind: Modifier](self, kind: type[Kind]) -> Kind | None:
        """Return the query's own modifier of the class `kind`."""
        return next((item for item in self.modifiers if isinstance(item, kind)), None)


class Select(Query):
    select_list: list[Expression]
    from_table: TableRef
    where_clause: Expression | None
    group_expressions: list[Expression]
    aggregate_handling: str
    having: Expression | None
    qualify: Expression | None


class SetOperation(Query):
    setop_type: str
    setop_all: bool
    children: list[Query]


class RecursiveCte(Query):
    left: Query
    right: Query
    key_targets: list[Expression]


class Insert(Query):
    table: str


class Value(Node):
    value: object


class CopyInfo(Node):
    table: str
    options: list[Entry[list[Value]]]


class Copy(Query):
    info: CopyInfo


_EXPRESSION_CLASSES: dict[str, type[Node]] = {
    "COLUMN_REF": ColumnRef,
    "CONSTANT": Constant,
    "FUNCTION": Function,
    "WINDOW": Window,
    "OPERATOR": Operator,
    "CONJUNCTION": Conjunction,
    "COMPARISON": Comparison,
    "BETWEEN": Between,
    "CAST": Cast,
    "STAR": Star,
    "SUBQUERY": Subquery,
    "TYPE": TypeName,
}
_CLASSES_BY_TYPE: dict[str, type[Node]] = {
    "EMPTY": EmptyTable,
    "BASE_TABLE": BaseTable,
    "TABLE_FUNCTION": TableFunction,
    "SUBQUERY": DerivedTable,
    "JOIN": Join,
    "PIVOT": Pivot,
    "SHOW_REF": Show,
    "ORDER_MODIFIER": OrderBy,
    "LIMIT_MODIFIER": Limit,
    "DISTINCT_MODIFIER": Distinct,
    "SELECT_NODE": Select,
    "SET_OPERATION_NODE": SetOperation,
    "RECURSIVE_CTE_NODE": RecursiveCte,
    "INSERT_QUERY_NODE": Insert,
    "COPY_QUERY_NODE": Copy,
}
# Any other object is recognized by the first of these keys that it has.
_CLASSES_BY_KEY: dict[str, type[Node]] = {
    "cte_map": Query,
    "sample": TableRef,
    "map": CteMap,
    "null_order": SortKey,
    "expression": Argument,
    "text": Literal,
    "path": QualifiedName,
    "node": SelectStatement,
    "query_node": CteDefinition,
    "key": Entry,
    "repeatable": Sample,
    "type_name": TypeName,
    "is_from": CopyInfo,
    "is_null": Value,
}


def load_tree(text: str) -> Query:
    """Return the tree of the first statement in the result `text` of `json_serialize_sql`."""
    query: Query = json.loads(text, object_hook=_create_node).statements[0].node
    return query


def dump_tree(query: Query) -> str:
    """Return the JSON of `query` for `json_deserialize_sql`."""
    return json.dumps({"error": False, "statements": [{"node": query}]}, default=vars)


def _create_node(attributes: dict[str, Any]) -> Node:
    node_class: type[Node] | None = None
    if "class" in attributes:
        node_class = _EXPRESSION_CLASSES.get(attributes["class"], Expression)
    elif isinstance(type_name := attributes.get("type"), str):
        node_class = _CLASSES_BY_TYPE.get(type_name)
    if node_class is None:
        matches = (value for key, value in _CLASSES_BY_KEY.items() if key in attributes)
        node_class = next(matches, Node)
    node = object.__new__(node_class)
    node.__dict__ = attributes
    return node


def walk(tree: Tree, prune: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Yield the nodes of `tree`, children first, without the descendants of those that `prune`."""
    if isinstance(tree, Node):
        if not (prune and prune(tree)):
            for child in tree.get_children():
                yield from walk(child, prune)
        yield tree
    elif isinstance(tree, list | tuple):
        for child in tree:
            yield from walk(child, prune)


def find_all[Kind: Node](tree: Tree, kind: type[Kind]) -> list[Kind]:
    """Return the nodes of the class `kind` in `tree`, children first."""
    return [node for node in walk(tree) if isinstance(node, kind)]


def find_outside_subqueries[Kind: Node](tree: Tree, kind: type[Kind]) -> list[Kind]:
    """Return the nodes of the class `kind` in `tree` that are in no subquery expression."""
    nodes = walk(tree, prune=lambda node: isinstance(node, Subquery))
    return [node for node in nodes if isinstance(node, kind)]


def get_integer(expression: Expression | None) -> int | None:
    """Return the value of `expression` if it is an integer constant."""
    if isinstance(expression, Constant) and expression.literal.kind == "INTEGER":
        return int(expression.literal.text)
    return None


def get_table_name(table: TableRef) -> str:
    """Return the name of the table or the table function `table`, or "" for any other item."""
    if isinstance(table, TableFunction):
        return table.function.function_name
    return table.table_name if isinstance(table, BaseTable) else ""
