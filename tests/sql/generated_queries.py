"""A Hypothesis strategy for queries that pass columns through layers, and a database for them.

Every cell of the database holds the name of its own column, so a result shows its lineage.
"""

from dataclasses import dataclass, field
from itertools import count

import duckdb
from hypothesis import strategies as st

SCHEMA = {"runs": ["id", "name", "os"], "jobs": ["id", "run_id", "os"], "steps": ["name", "id"]}
ALIASES = ["id", "name", "os", "run_id", "x", "y"]


@dataclass(frozen=True)
class Relation:
    sql: str
    """A query."""
    columns: list[str]
    tables: frozenset[str] = field(default_factory=frozenset)


def connect_to_database():
    connection = duckdb.connect(config={"threads": 1})
    for table, columns in SCHEMA.items():
        cells = ", ".join(f"'{table}.{column}' AS {column}" for column in columns)
        connection.execute(f"CREATE TABLE {table} AS SELECT {cells}")
    return connection


@st.composite
def relations(draw, depth=3):
    """Draw a query with at most `depth` layers. Its aliases often shadow other columns' names."""
    serial_numbers = count()

    def draw_names(size):
        names = st.lists(st.sampled_from(ALIASES), min_size=size, max_size=size, unique=True)
        return draw(names)

    def draw_source(depth):
        """Return the WITH clause, FROM item and qualifier for a new relation, and the relation."""
        alias = f"t{next(serial_numbers)}"
        if depth == 0:
            table = draw(st.sampled_from(sorted(SCHEMA)))
            return "", f"{table} {alias}", alias, Relation("", SCHEMA[table], frozenset([table]))
        relation, column_list = draw_query(depth - 1), ""
        if draw(st.booleans()):
            relation = Relation(relation.sql, draw_names(len(relation.columns)), relation.tables)
            column_list = f"({', '.join(relation.columns)})"
        if draw(st.booleans()):
            return "", f"({relation.sql}) {alias}{column_list}", alias, relation
        name = draw(st.sampled_from([alias, *sorted(SCHEMA.keys() - relation.tables)]))
        cte = f"WITH {name}{column_list} AS ({relation.sql}) "
        return cte, f"{name} {alias}", alias, relation

    def draw_select(depth, size):
        cte, from_item, alias, source = draw_source(depth)
        references = [f"{alias}.{column}" for column in source.columns]
        tables = source.tables
        if not cte and draw(st.booleans()):
            _, joined_item, joined_alias, joined = draw_source(0)
            from_item, tables = f"{from_item}, {joined_item}", tables | joined.tables
            references += [f"{joined_alias}.{column}" for column in joined.columns]
            references += sorted(set(source.columns) ^ set(joined.columns))
        elif size is None and draw(st.booleans()):
            return Relation(f"{cte}SELECT * FROM {from_item}", source.columns, tables)
        else:
            references += source.columns
        names = draw_names(size or draw(st.integers(1, 3)))
        items = ", ".join(f"{draw(st.sampled_from(references))} AS {name}" for name in names)
        return Relation(f"{cte}SELECT {items} FROM {from_item}", names, tables)

    def draw_query(depth):
        left = draw_select(depth, None)
        if draw(st.integers(0, 3)):
            return left
        right = draw_select(depth, len(left.columns))
        sql = f"({left.sql}) UNION ALL ({right.sql})"
        return Relation(sql, left.columns, left.tables | right.tables)

    return draw_query(draw(st.integers(0, depth)))
