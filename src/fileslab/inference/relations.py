"""Converts nested documents to flat relations, and back.

A struct's fields become columns. A list becomes a child relation, whose rows reference the row that
contains the list. Algorithms for tables and foreign keys therefore apply to nested data too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from fileslab.inference.values import Value, ValueFormat, infer_format

type Row = tuple[Value, ...]
"""The row ID, the parent row's ID (None except for a list item), and then the column values."""
type RowsByRelation = Mapping[Relation, Sequence[Row]]
_ListItems = Mapping["Relation", Mapping[int, Sequence[Row]]]
"""The rows of each list relation, by parent row ID."""
_ValueBuilder = Callable[[Row, _ListItems], Any]

_MAX_STRUCT_FIELDS = 300
_MISSING = object()
_ROW_ID_FORMAT = ValueFormat("other", str, str)


@dataclass(eq=False)
class Column:
    relation: Relation = field(repr=False)
    index: int
    """The column's index in a `Row`."""
    path: tuple[str, ...]
    """The field names from the root of the table or file to the column."""
    format: ValueFormat = _ROW_ID_FORMAT
    values: Sequence[Value] = field(default=(), repr=False)
    """The distinct values in the real data, without NULL."""

    @cached_property
    def name(self) -> str:
        """The unqualified name, in lower case."""
        return self.path[-1].lower() if self.path else ""

    @cached_property
    def bounds(self) -> tuple[Value, Value]:
        """The least and the greatest of `values`."""
        return min(self.values), max(self.values)

    @property
    def label(self) -> str:
        return ".".join(self.path)

    @property
    def kind(self) -> str:
        return self.format.kind


@dataclass(eq=False)
class ForeignKey:
    """A child row references the row whose `parent_columns` equal its `child_columns`."""

    child_columns: tuple[Column, ...]
    parent_columns: tuple[Column, ...]

    def __post_init__(self) -> None:
        self.child_relation, self.parent_relation = (
            self.child_columns[0].relation,
            self.parent_columns[0].relation,
        )
        self.get_child_key, self.get_parent_key = (
            create_key_getter(self.child_columns),
            create_key_getter(self.parent_columns),
        )

    @property
    def is_list(self) -> bool:
        return self is self.child_relation.parent_link


class Relation:
    def __init__(
        self,
        source: str,
        documents: Sequence[Any],
        path: tuple[str, ...] = (),
        parent: tuple[Relation, Sequence[int]] | None = None,
    ) -> None:
        """For list items, `parent` is the parent relation and each item's parent row ID."""
        self.source, self.path = source, path
        self.row_id, self.parent_row_id = Column(self, 0, ()), Column(self, 1, ())
        self.parent_link = (
            ForeignKey((self.parent_row_id,), (parent[0].row_id,)) if parent else None
        )
        self.columns: list[Column] = []
        self.list_relations: list[Relation] = []
        column_data: list[Sequence[Value]] = [range(len(documents))]
        column_data.append(parent[1] if parent else [None] * len(documents))
        self._build_document = self._flatten_values(path, documents, column_data)
        self.real_rows: list[Row] = list(zip(*column_data, strict=True))

    def __repr__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return ".".join((self.source, *self.path))

    def traverse(self) -> Iterator[Relation]:
        """Yield this relation and then its list relations at any depth."""
        yield self
        for list_relation in self.list_relations:
            yield from list_relation.traverse()

    def get_original_row(self, row: Row) -> Row:
        """Return the real row from which `row` was derived."""
        return self.real_rows[int(row[0]) % len(self.real_rows)]

    def build_documents(self, rows: RowsByRelation) -> list[Any]:
        """Return this relation's `rows` as nested documents."""
        list_items: dict[Relation, dict[int, list[Row]]] = {}
        for relation in list(self.traverse())[1:]:
            items_by_parent = list_items[relation] = {}
            for row in rows[relation]:
                items_by_parent.setdefault(row[1], []).append(row)
        return [self._build_document(row, list_items) for row in rows[self]]

    def _flatten_values(
        self, path: tuple[str, ...], values: Sequence[Any], column_data: list[Sequence[Value]]
    ) -> _ValueBuilder:
        """Append columns for `values` to `column_data`. Return a function that rebuilds a value."""
        non_null = [value for value in values if value is not None]
        types = set(map(type, non_null))
        names = list({name: 0 for struct in non_null for name in struct}) if types == {dict} else []
        if 0 < len(names) <= _MAX_STRUCT_FIELDS:
            build_value = self._flatten_structs(path, names, values, column_data)
        elif types == {list} and any(non_null):
            build_value = self._flatten_lists(path, values)
        else:
            return self._flatten_scalars(path, values, column_data)
        if len(non_null) == len(values):
            return build_value
        validity = [None if value is None else True for value in values]
        get_validity = self._flatten_scalars(path, validity, column_data)
        return lambda row, list_items: (
            get_validity(row, list_items) and build_value(row, list_items)
        )

    def _flatten_structs(
        self,
        path: tuple[str, ...],
        names: Sequence[str],
        structs: Sequence[Any],
        column_data: list[Sequence[Value]],
    ) -> _ValueBuilder:
        builders = {
            name: self._flatten_values(
                (*path, name), [(struct or {}).get(name) for struct in structs], column_data
            )
            for name in names
        }
        # Some JSON files omit a field where others write null.
        explicit_nulls = {
            name for struct in structs if struct for name in struct if struct[name] is None
        }
        return lambda row, list_items: {
            name: value
            for name, build_value in builders.items()
            if (value := build_value(row, list_items)) is not None or name in explicit_nulls
        }

    def _flatten_lists(self, path: tuple[str, ...], values: Sequence[Any]) -> _ValueBuilder:
        items = [item for value in values for item in value or ()]
        parent_ids = [row_id for row_id, value in enumerate(values) for _ in value or ()]
        self.list_relations.append(child := Relation(self.source, items, path, (self, parent_ids)))
        return lambda row, list_items: [
            child._build_document(item, list_items) for item in list_items[child].get(row[0], ())
        ]

    def _flatten_scalars(
        self, path: tuple[str, ...], values: Sequence[Any], column_data: list[Sequence[Value]]
    ) -> _ValueBuilder:
        value_format = infer_format([value for value in values if value is not None])
        index = len(column_data)
        column_data.append(
            [None if value is None else value_format.parse(value) for value in values]
        )
        # A real value keeps its original representation.
        raw_values = {None: None} | dict(zip(column_data[index], values, strict=True))
        self.columns.append(Column(self, index, path, value_format, list(raw_values)[1:]))

        def build_value(row: Row, _: _ListItems) -> Any:
            raw_value = raw_values.get(row[index], _MISSING)
            return value_format.serialize(row[index]) if raw_value is _MISSING else raw_value

        return build_value


def create_key_getter(columns: Sequence[Column]) -> Callable[[Row], Row]:
    """Return a function that gets a row's values in `columns`, as a tuple even for one column."""
    first_index = columns[0].index
    return (
        itemgetter(*(column.index for column in columns))
        if columns[1:]
        else itemgetter(slice(first_index, first_index + 1))
    )


def group_rows(rows: Sequence[Row], get_key: Callable[[Row], Row]) -> dict[Row, list[Row]]:
    groups: dict[Row, list[Row]] = {}
    for row in rows:
        groups.setdefault(get_key(row), []).append(row)
    return groups
