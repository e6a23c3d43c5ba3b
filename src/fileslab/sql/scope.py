"""Scopes: for each query, the relations whose columns its expressions can name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fileslab.sql import ast

_NON_SOURCE_TABLE_REFS = (ast.Join, ast.Pivot, ast.EmptyTable)


@dataclass(frozen=True)
class Source:
    """A relation in a FROM clause. At most one of `table`, `query` and `unnested` is set."""

    name: str
    """The qualifier for its columns, in lower case."""
    column_aliases: Sequence[str] = ()
    table: str = ""
    """The name of a table or a file, in lower case."""
    query: ast.Query | None = None
    """That of a subquery, a CTE or a view."""
    unnested: ast.Expression | None = None
    """The argument of `unnest`."""


@dataclass(eq=False)
class Scope:
    query: ast.Query
    parent: Scope | None
    """The scope whose sources a correlated subquery can name too."""
    sources: list[Source] = field(default_factory=list)
    columns: list[ast.ColumnRef] = field(default_factory=list)
    """The references in the query's own clauses."""
    children: list[Scope] = field(default_factory=list)
    """Those of its CTEs, subqueries and set operands."""

    def traverse(self) -> Iterator[Scope]:
        """Yield this scope and all below it, children first."""
        for child in self.children:
            yield from child.traverse()
        yield self


def build_scope(
    query: ast.Query, definitions: Mapping[str, Source], parent: Scope | None = None
) -> Scope:
    """Return the scope of `query`. `definitions` has the CTEs and views that it can name."""
    scope, definitions = Scope(query, parent), dict(definitions)
    for cte in query.cte_map.map:
        name, body = cte.key.lower(), cte.value.query_node
        definition = {name: Source(name, cte.value.aliases, query=body)}
        visible = definitions | definition if isinstance(body, ast.RecursiveCte) else definitions
        scope.children.append(build_scope(body, visible, parent))
        definitions |= definition
    clauses = [child for child in query.get_children() if child is not query.cte_map]
    for node in ast.walk(clauses, prune=lambda node: isinstance(node, ast.Query)):
        if isinstance(node, ast.Query):
            scope.children.append(build_scope(node, definitions, scope))
        elif isinstance(node, ast.ColumnRef):
            scope.columns.append(node)
        elif isinstance(node, ast.TableRef) and not isinstance(node, _NON_SOURCE_TABLE_REFS):
            scope.sources.append(_create_source(node, definitions))
    return scope


def _create_source(table: ast.TableRef, definitions: Mapping[str, Source]) -> Source:
    table_name = ast.get_table_name(table).lower()
    source = Source(table.alias.lower() or table_name, table.column_name_alias)
    if isinstance(table, ast.DerivedTable):
        return replace(source, query=table.query)
    if isinstance(table, ast.TableFunction):
        is_unnest = table_name == "unnest" and table.function.arguments
        return replace(source, unnested=table.function.operands[0]) if is_unnest else source
    if definition := definitions.get(table_name):
        aliases = [*source.column_aliases, *definition.column_aliases[len(source.column_aliases) :]]
        return replace(source, query=definition.query, column_aliases=aliases)
    return replace(source, table=table_name)
