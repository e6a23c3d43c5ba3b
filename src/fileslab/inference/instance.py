"""A mutable database instance that tracks changed columns, so that only those are revalidated."""

from collections.abc import Sequence, Set

from fileslab.inference.relations import (
    Column,
    ForeignKey,
    Relation,
    Row,
    RowsByRelation,
    group_rows,
)
from fileslab.inference.values import Value


class Instance:
    def __init__(self, rows: RowsByRelation) -> None:
        self.rows = {relation: list(relation_rows) for relation, relation_rows in rows.items()}
        self.changed_columns: set[Column] = set()
        """Includes a relation's `row_id` if rows were added or removed."""
        self.mutated_columns: set[Column] = set()
        """The columns that a mutation changed. Repairs prefer to change other columns."""
        self._parent_rows_cache: dict[ForeignKey, list[Row | None]] = {}
        self._child_rows_cache: dict[ForeignKey, list[Sequence[Row]]] = {}

    def copy(self) -> Instance:
        return Instance(self.rows)

    def copy_reversed(self) -> Instance:
        """Return a copy with reversed rows. Lists keep their order, which is part of the value."""
        return Instance(
            {
                relation: rows if relation.parent_link else rows[::-1]
                for relation, rows in self.rows.items()
            }
        )

    @property
    def row_counts(self) -> tuple[int, int]:
        """The number of rows in tables and files, and that number plus all list items."""
        root_count = sum(
            len(rows) for relation, rows in self.rows.items() if not relation.parent_link
        )
        return root_count, sum(map(len, self.rows.values()))

    def get_cells(self, column: Column) -> list[Value]:
        return [row[column.index] for row in self.rows[column.relation]]

    def set_cell(self, column: Column, row_index: int, value: Value) -> None:
        rows, column_index = self.rows[column.relation], column.index
        if (row := rows[row_index])[column_index] != value:
            rows[row_index] = (*row[:column_index], value, *row[column_index + 1 :])
            self._mark_changed(column)

    def add_row(self, relation: Relation, row: Row) -> None:
        self.rows[relation].append(row)
        self._mark_changed(relation.row_id)

    def remove_rows(self, relation: Relation, row_ids: Set[int]) -> None:
        if row_ids:
            self.rows[relation] = [row for row in self.rows[relation] if row[0] not in row_ids]
            self._mark_changed(relation.row_id)

    def get_parent_rows(self, foreign_key: ForeignKey) -> Sequence[Row | None]:
        """Return, for each child row of `foreign_key`, the row that it references, or None."""
        if foreign_key not in self._parent_rows_cache:
            by_key = {
                foreign_key.get_parent_key(row): row
                for row in self.rows[foreign_key.parent_relation]
            }
            self._parent_rows_cache[foreign_key] = [
                by_key.get(foreign_key.get_child_key(row))
                for row in self.rows[foreign_key.child_relation]
            ]
        return self._parent_rows_cache[foreign_key]

    def get_child_rows(self, foreign_key: ForeignKey) -> list[Sequence[Row]]:
        """Return, for each parent row of `foreign_key`, the rows that reference it."""
        if foreign_key not in self._child_rows_cache:
            by_key = group_rows(self.rows[foreign_key.child_relation], foreign_key.get_child_key)
            keys = map(foreign_key.get_parent_key, self.rows[foreign_key.parent_relation])
            self._child_rows_cache[foreign_key] = [by_key.get(key, ()) for key in keys]
        return self._child_rows_cache[foreign_key]

    def find_mutated_cells(self) -> list[tuple[Column, int]]:
        """Return the column and row index of each cell that differs from the real data."""
        return [
            (column, index)
            for relation, rows in self.rows.items()
            for index, row in enumerate(rows)
            if (real_row := relation.get_original_row(row)) != row
            for column in relation.columns
            if row[column.index] != real_row[column.index]
        ]

    def _mark_changed(self, column: Column) -> None:
        self.changed_columns.add(column)
        self._parent_rows_cache.clear()
        self._child_rows_cache.clear()
