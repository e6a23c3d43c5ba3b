"""Column lineage: the columns of tables and files from which an expression gets its value."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from fileslab.sql import ast
from fileslab.sql.scope import Scope, Source, build_scope


class SourceColumn(NamedTuple):
    """A column, or a struct field at any depth, by names in lower case."""

    table: str
    """Empty unless it is one of the tables whose columns are known."""
    name: str


class Derivation(IntEnum):
    """How far a value is from that of its source column."""

    IDENTITY = 0
    """The same value, or an item of the same list."""
    CAST = 1
    COMPUTED = 2
    CONTROL = 3
    """The column is only tested, counted or partitioned by."""


type _Origins = list[tuple[SourceColumn, Derivation]]


class _Resolution(NamedTuple):
    origins: Sequence[tuple[SourceColumn, Derivation]] = ()
    is_certain: bool = False
    """False if the name may not exist, because the columns of a relation are unknown."""


class ColumnLineage:
    """Resolves column references through aliases, CTEs, subqueries, set operations and views."""

    def __init__(
        self,
        queries: Iterable[ast.Query],
        schema: Mapping[str, Sequence[str]],
        views: Mapping[str, ast.Query] | None = None,
    ) -> None:
        """`schema` has the columns of each known table. `views` must be among the `queries`."""
        self._schema = {table: [name.lower() for name in names] for table, names in schema.items()}
        definitions = {name: Source(name, query=query) for name, query in (views or {}).items()}
        scopes = [
            scope for query in queries for scope in build_scope(query, definitions).traverse()
        ]
        self._query_scopes = {scope.query: scope for scope in scopes}
        self._column_scopes = {column: scope for scope in scopes for column in scope.columns}
        self._resolving: set[tuple[ast.Node, str]] = set()
        self._cycle_count = 0
        self._traced: dict[ast.ColumnRef, _Origins] = {}

    def find_sources(
        self, expression: ast.Expression, max_derivation: Derivation = Derivation.CONTROL
    ) -> list[SourceColumn]:
        """Return the columns that `expression` derives from, at most by `max_derivation`.

        The columns that a subquery expression reads are not included.
        """
        origins = self._trace(expression)
        return list(dict.fromkeys(column for column, step in origins if step <= max_derivation))

    def _trace(self, node: ast.Expression) -> _Origins:
        if isinstance(node, ast.ColumnRef):
            return self._trace_reference(node)
        if isinstance(node, ast.Cast):
            return _derive(self._trace(node.child), Derivation.CAST)
        if isinstance(node, ast.Function) and node.name == "unnest" and node.arguments:
            return self._trace(node.operands[0])
        if isinstance(node, ast.Operator) and node.type in ("STRUCT_EXTRACT", "ARRAY_EXTRACT"):
            struct, field = node.children
            if isinstance(field, ast.Constant) and ast.get_integer(field) is None:
                return _select_field(self._trace(struct), field.literal.text.lower())
        if isinstance(node, ast.Subquery):
            return []
        children = ast.walk(node.get_children(), lambda child: isinstance(child, ast.Expression))
        operands = (child for child in children if isinstance(child, ast.Expression))
        is_control = (
            isinstance(node, ast.Comparison | ast.Between)
            or (isinstance(node, ast.Call) and node.name == "count")
            or node.type.startswith(("COMPARE_", "OPERATOR_IS_"))
        )
        partitions = node.partitions if isinstance(node, ast.Window) else []
        return [
            origin
            for operand in operands
            for origin in _derive(
                self._trace(operand),
                Derivation.CONTROL if is_control or operand in partitions else Derivation.COMPUTED,
            )
        ]

    def _trace_reference(self, reference: ast.ColumnRef) -> _Origins:
        if reference in self._traced:
            return self._traced[reference]
        if self._is_cycle(key := (reference, "")):
            return []
        names = [name.lower() for name in reference.column_names]
        scope, cycle_count = self._column_scopes.get(reference), self._cycle_count
        origins: _Origins = []
        self._resolving.add(key)
        while scope and not origins:
            origins, scope = self._resolve_in_scope(scope, reference, names), scope.parent
        self._resolving.remove(key)
        # Only in a cycle can a valid name have no origin. Elsewhere it may be a lambda's parameter.
        if cycle_count == self._cycle_count:
            unknown = SourceColumn("", names[-1]), Derivation.IDENTITY
            origins = self._traced[reference] = list(dict.fromkeys(origins)) or [unknown]
        return origins

    def _is_cycle(self, key: tuple[ast.Node, str]) -> bool:
        """Return whether `key` is already being resolved, as in a recursive CTE."""
        self._cycle_count += key in self._resolving
        return key in self._resolving

    def _resolve_in_scope(
        self, scope: Scope, reference: ast.ColumnRef, names: Sequence[str]
    ) -> _Origins:
        # A source's name may follow those of a catalog and a schema.
        for index, qualifier in enumerate(names[:-1][:3]):
            if sources := [source for source in scope.sources if source.name == qualifier]:
                name, *fields = names[index + 1 :]
                origins = list(self._resolve_in_sources(sources, name).origins)
                break
        else:
            name, *fields = names
            origins = self._resolve_unqualified(scope, reference, name)
        return _select_field(origins, fields[-1]) if fields and origins else origins

    def _resolve_unqualified(self, scope: Scope, reference: ast.ColumnRef, name: str) -> _Origins:
        """A source's column takes precedence over an alias, except as a key of ORDER BY."""
        query = scope.query
        if not isinstance(query, ast.Select):
            if isinstance(query, ast.SetOperation):
                return list(self._resolve_output(query, name).origins)
            return list(self._resolve_in_sources(scope.sources, name).origins)
        aliased = [
            item
            for item in query.select_list
            if item.alias.lower() == name and reference not in ast.walk(item)
        ]
        order_by = query.get_modifier(ast.OrderBy)
        if aliased and order_by and any(key.expression is reference for key in order_by.orders):
            return self._trace(aliased[0])
        column = self._resolve_in_sources(scope.sources, name)
        if aliased and not column.is_certain:
            return [*self._trace(aliased[0]), *column.origins]
        return list(column.origins)

    def _resolve_in_sources(self, sources: Sequence[Source], name: str) -> _Resolution:
        resolutions = [self._resolve_in_source(source, name) for source in sources]
        return _merge([item for item in resolutions if item.is_certain] or resolutions)

    def _resolve_in_source(self, source: Source, name: str) -> _Resolution:
        aliases = [alias.lower() for alias in source.column_aliases]
        position = aliases.index(name) if name in aliases else None
        if source.query:
            if position is None and name in self._list_output_names(source.query)[: len(aliases)]:
                return _Resolution()
            return self._resolve_output(source.query, name, position)
        if source.unnested:
            is_item = name in (*aliases[:1], source.name, "unnest")
            return _Resolution(self._trace(source.unnested), True) if is_item else _Resolution()
        if (columns := self._schema.get(source.table)) is None:
            return _Resolution([(SourceColumn("", name), Derivation.IDENTITY)])
        columns_by_name = dict(zip([*aliases, *columns[len(aliases) :]], columns, strict=False))
        if name not in columns_by_name:
            return _Resolution()
        column = SourceColumn(source.table, columns_by_name[name])
        return _Resolution([(column, Derivation.IDENTITY)], True)

    def _resolve_output(
        self, query: ast.Query, name: str, position: int | None = None
    ) -> _Resolution:
        """Resolve the output column of `query` at `position`, or else the one called `name`."""
        if self._is_cycle(key := (query, name)):
            return _Resolution()
        self._resolving.add(key)
        if isinstance(query, ast.Select):
            resolution = self._resolve_select_output(query, name, position)
        else:
            operands = _get_operands(query)
            is_by_name = isinstance(query, ast.SetOperation) and "NAME" in query.setop_type
            if position is None and operands and not is_by_name:
                names = self._list_output_names(operands[0])
                if name in names:
                    position = names.index(name)
                elif not self._resolve_output(operands[0], name).origins:
                    # Only the first operand names the columns.
                    operands = []
            resolution = _merge([self._resolve_output(o, name, position) for o in operands])
        self._resolving.remove(key)
        return resolution

    def _resolve_select_output(
        self, query: ast.Select, name: str, position: int | None
    ) -> _Resolution:
        items = query.select_list
        if position is not None and position < len(outputs := self._list_outputs(query)):
            output_name, item = outputs[position]
            if isinstance(item, ast.Star):
                return self._resolve_in_star(query, item, output_name)
            return _Resolution(self._trace(item), True)
        for item in items:
            if _get_output_name(item) == name:
                return _Resolution(self._trace(item), True)
        stars = (item for item in items if isinstance(item, ast.Star))
        return _merge([self._resolve_in_star(query, star, name) for star in stars])

    def _resolve_in_star(self, query: ast.Select, star: ast.Star, name: str) -> _Resolution:
        for replacement in star.replace_list:
            if replacement.key.lower() == name:
                return _Resolution(self._trace(replacement.value), True)
        if name in map(str.lower, star.exclude_list):
            return _Resolution()
        old_names = {rename.value.lower(): rename.key.column.lower() for rename in star.rename_list}
        sources = self._get_star_sources(query, star)
        return self._resolve_in_sources(sources, old_names.get(name, name))

    def _get_star_sources(self, query: ast.Select, star: ast.Star) -> list[Source]:
        sources, qualifier = self._query_scopes[query].sources, star.relation_name.lower()
        return [source for source in sources if qualifier in ("", source.name)] or sources

    def _list_outputs(self, query: ast.Select) -> list[tuple[str, ast.Expression]]:
        """Return the name and the item of each output column, as far as their order is known.

        The list ends after a star, of which only a plain one over a single source is expanded.
        """
        outputs: list[tuple[str, ast.Expression]] = []
        for item in query.select_list:
            if not isinstance(item, ast.Star):
                outputs.append((_get_output_name(item), item))
                continue
            sources = self._get_star_sources(query, item)
            if len(sources) == 1 and not (item.columns or item.exclude_list or item.rename_list):
                outputs += [(name, item) for name in self._list_source_names(sources[0])]
            break
        return outputs

    def _list_source_names(self, source: Source) -> list[str]:
        query, aliases = source.query, [alias.lower() for alias in source.column_aliases]
        names = self._list_output_names(query) if query else self._schema.get(source.table, [])
        return [*aliases, *names[len(aliases) :]]

    def _list_output_names(self, query: ast.Query) -> list[str]:
        if self._is_cycle(key := (query, "*")):
            return []
        self._resolving.add(key)
        if isinstance(query, ast.Select):
            names = [name for name, _ in self._list_outputs(query)]
        else:
            names = next(map(self._list_output_names, _get_operands(query)), [])
        self._resolving.remove(key)
        return names


def _derive(origins: _Origins, derivation: Derivation) -> _Origins:
    return [(column, max(step, derivation)) for column, step in origins]


def _select_field(origins: _Origins, field: str) -> _Origins:
    """Return the origin of `field` in a struct that has `origins`."""
    tables = {column.table for column, _ in origins}
    return [(SourceColumn(tables.pop() if len(tables) == 1 else "", field), Derivation.IDENTITY)]


def _merge(resolutions: Sequence[_Resolution]) -> _Resolution:
    origins = [origin for resolution in resolutions for origin in resolution.origins]
    return _Resolution(origins, any(resolution.is_certain for resolution in resolutions))


def _get_operands(query: ast.Query) -> list[ast.Query]:
    if isinstance(query, ast.RecursiveCte):
        return [query.left, query.right]
    return query.children if isinstance(query, ast.SetOperation) else []


def _get_output_name(item: ast.Expression) -> str:
    return item.alias.lower() or (item.name if isinstance(item, ast.ColumnRef) else "")
