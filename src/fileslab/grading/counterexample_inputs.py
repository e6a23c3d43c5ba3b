"""Prepare a counterexample's tables and files for display: relevant columns and edited cells."""

from fileslab.core.models import Column, Table
from fileslab.generation.data_sources import DataSource
from fileslab.grading.grade import CounterexampleInput
from fileslab.inference.instance import Instance
from fileslab.inference.query_features import QueryFeatures
from fileslab.inference.relations import Relation

_MAX_DOCUMENT_LENGTH = 70


def has_long_documents(table: Table) -> bool:
    """Return whether a JSON or VARIANT cell of `table` exceeds `_MAX_DOCUMENT_LENGTH`."""
    indexes = [
        index for index, column in enumerate(table.columns) if column.type in ("variant", "json")
    ]
    return any(
        len(str(row[index])) > _MAX_DOCUMENT_LENGTH for row in table.rows for index in indexes
    )


def build_input(
    source: DataSource, table: Table, instance: Instance, features: QueryFeatures
) -> CounterexampleInput:
    """Return the display form of `table`, which holds the rows of `source` in `instance`.

    A derived `source` shows the edits of an ancestor that has the same row count.
    """
    origin_names = {origin.name for origin in (source, *source.get_ancestors())}
    root_relations = [
        relation
        for relation, rows in instance.rows.items()
        if relation.source in origin_names
        and not relation.parent_link
        and len(rows) == table.row_count
    ]
    names = [column.name.lower() for column in table.columns]
    referenced = [index for index, name in enumerate(names) if name in features.names]
    # Include a unique column, so that the learner can identify each row.
    unique = [
        index
        for index in range(len(names))
        if len({row[index] for row in table.rows}) == table.row_count
    ]
    displayed = sorted({*referenced, *([] if {*referenced} & {*unique} else unique[:1])})
    if features.selects_all or not referenced:
        # The remaining columns come last, where a narrow display truncates them.
        displayed += [index for index in range(len(names)) if index not in displayed]
    list_relations = [
        child
        for root in root_relations[:1]
        for child in root.list_relations
        if len(child.columns) > 1
        and child.path
        and child.path[0].lower() in features.names & {*names}
    ]
    unnested_names = {child.path[0].lower() for child in list_relations if len(child.path) == 1}
    edited_cells = set()
    for column, row_index in instance.find_mutated_cells():
        relation, row = column.relation, instance.rows[column.relation][row_index]
        while link := relation.parent_link:
            relation, row = (
                link.parent_relation,
                next(
                    parent for parent in instance.rows[link.parent_relation] if parent[0] == row[1]
                ),
            )
        if relation in root_relations and column.path and column.path[0].lower() in names:
            edited_cells.add(
                (instance.rows[relation].index(row), names.index(column.path[0].lower()))
            )
    relevant_columns = tuple(index for index in displayed if names[index] not in unnested_names)
    nested_lists = tuple(
        _build_list_input(source.name, child, instance, features) for child in list_relations
    )
    return CounterexampleInput(
        source.name, table, frozenset(edited_cells), relevant_columns, nested_lists
    )


def _build_list_input(
    source_name: str, relation: Relation, instance: Instance, features: QueryFeatures
) -> CounterexampleInput:
    """Return a table with a row for each list item in `relation`, and its parent's row number."""
    assert relation.parent_link
    row_numbers = {
        row[0]: row_number
        for row_number, row in enumerate(instance.rows[relation.parent_link.parent_relation], 1)
    }
    items = sorted(instance.rows[relation], key=lambda item: row_numbers[item[1]])
    fields = [column for column in relation.columns if column.path != relation.path]
    fields = [column for column in fields if column.name in features.names] or fields[:1]
    rows = tuple(
        (
            str(row_numbers[item[1]]),
            *(
                None
                if item[column.index] is None
                else str(column.format.serialize(item[column.index]))
                for column in fields
            ),
        )
        for item in items
    )
    edited_cells = frozenset(
        (row_index, column_index)
        for row_index, item in enumerate(items)
        for column_index, column in enumerate(fields, 1)
        if item[column.index] != relation.get_original_row(item)[column.index]
    )
    columns = (Column("of row", "int64"), *(Column(column.path[-1], "") for column in fields))
    name = ".".join((source_name, *relation.path))
    return CounterexampleInput(name, Table(columns, rows), edited_cells, tuple(range(len(columns))))
