"""Convert a Python value to a table, so that equal rows compare equal in any container type."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from fileslab.core.models import MAX_RETAINED_ROWS, Column, Table

# The first match applies, since a bool is also an int, and a datetime is also a date.
_TYPE_NAMES = {
    bool: "boolean",
    int: "int64",
    float: "double",
    Decimal: "decimal(38,10)",
    datetime: "timestamp",
    date: "date",
    str: "varchar",
}


def convert_to_table(value: Any) -> Table | None:
    """Return `value` as a table, or None if it is None. Unnamed columns get empty names."""
    if value is None:
        return None
    names, source_rows = _extract_names_and_rows(value)
    rows = [
        tuple(map(_convert_to_builtin, row)) for row in islice(source_rows, MAX_RETAINED_ROWS + 1)
    ]
    if len(rows) > MAX_RETAINED_ROWS:
        raise ValueError(f"the result has over {MAX_RETAINED_ROWS:,} rows")
    if len({len(row) for row in rows}) > 1:
        rows = [(row,) for row in rows]
    names = names or [""] * len(rows[0] if rows else ())
    columns = (
        _infer_column(str(name), [row[index] for row in rows]) for index, name in enumerate(names)
    )
    cells = (tuple(None if cell is None else _format_value(cell) for cell in row) for row in rows)
    return Table(tuple(columns), tuple(cells))


def _extract_names_and_rows(value: Any) -> tuple[Sequence[object], Iterable[Iterable[object]]]:
    # Inspect the type, since a relation or a DataFrame resolves any attribute as a column.
    value_type = type(value)
    if hasattr(value_type, "fetchall"):
        names = [column[0] for column in value.description or ()]
        return names, value.fetchall()
    if hasattr(value_type, "notna"):
        frame = value.to_frame() if value.ndim == 1 else value
        frame = frame.reset_index(drop=not any(frame.index.names))
        return list(frame), frame.astype(object).where(frame.notna(), None).values
    if isinstance(value := _convert_to_builtin(value), Mapping):
        return (), sorted(value.items(), key=_format_value)
    if isinstance(value, Set):
        value = sorted(value, key=_format_value)
    if isinstance(value, Iterator | range):
        value = list(islice(value, MAX_RETAINED_ROWS + 1))
    if isinstance(value, tuple) and not any(isinstance(item, tuple) for item in value):
        value = [value] if value else []
    items = value if isinstance(value, list | tuple) else [value]
    if items and all(isinstance(item, Mapping) for item in items):
        names = list(dict.fromkeys(name for item in items for name in item))
        return names, (map(item.get, names) for item in items)
    return (), (item if isinstance(item, list | tuple) else [item] for item in items)


def _convert_to_builtin(value: Any) -> Any:
    """Return `value`, converted to built-in types if it is from Arrow, Polars or NumPy."""
    for method in ("to_pylist", "to_dicts", "tolist"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    return value


def _infer_column(name: str, values: Sequence[object]) -> Column:
    types = {
        next(
            (
                type_name
                for python_type, type_name in _TYPE_NAMES.items()
                if isinstance(value, python_type)
            ),
            "object",
        )
        for value in values
        if value is not None
    }
    if len(types) > 1 and types <= {
        _TYPE_NAMES[python_type] for python_type in (int, float, Decimal)
    }:
        types = {"double"}
    type_ = types.pop() if len(types) == 1 else "object"
    return Column(name, type_, "double" if type_ == "double" else None)


def _format_value(value: Any) -> str:
    value = _convert_to_builtin(value)
    if isinstance(value, datetime) and value.tzinfo:
        return str(value.astimezone(UTC))
    if isinstance(value, Mapping):
        return (
            "{"
            + ", ".join(
                sorted(f"{_format_item(key)}: {_format_item(item)}" for key, item in value.items())
            )
            + "}"
        )
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        items = list(map(_format_item, value))
        return f"[{', '.join(sorted(items) if isinstance(value, Set) else items)}]"
    return str(value)


def _format_item(value: object) -> str:
    return repr(str(value)) if isinstance(value, str) else _format_value(value)
