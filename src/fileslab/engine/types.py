"""Derive box type names, float shapes and SQL conversions from DuckDB types."""

import re
from collections.abc import Callable, Mapping
from typing import cast

from duckdb.sqltypes import DuckDBPyType

from fileslab.core.models import Column, Shape
from fileslab.engine.versions import build_variant_checksum_sql
from fileslab.sql.lexer import quote_identifier, quote_literal

type Member = tuple[str, DuckDBPyType]
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64, "hugeint": 128}
_BOX_NAMES = {
    f"{sign}{name}": f"{sign}int{bits}"
    for name, bits in _INTEGER_BITS.items()
    for sign in ("", "u")
}
_TYPE_TOKEN = re.compile(r"""('[^']*')|"[^"]*"|[^'"]+""")
_NESTED_KINDS = {
    "list": "list",
    "array": "list",
    "struct": "struct",
    "tuple": "struct",
    "map": "map",
}


def create_column(name: str, type_: DuckDBPyType) -> Column:
    shape = None if _is_tagged(type_) else _get_shape(type_)
    return Column(name, _get_box_name(type_), shape, str(type_))


def get_struct_members(type_: DuckDBPyType) -> list[Member]:
    """Return the fields of the struct `type_`, or of the structs in a list of them."""
    if type_.id in ("list", "array"):
        return get_struct_members(_get_child_types(type_)[0])
    return cast(list[Member], type_.children) if type_.id == "struct" else []


def build_text_sql(value: str, type_: DuckDBPyType) -> str:
    """Return SQL that converts `value`, of type `type_`, to text.

    A plain cast would drop a VARIANT's type and a UNION's tag.
    """
    if not _is_tagged(type_):
        return f"{value}::VARCHAR"
    if type_.id == "variant":
        # JSON has no dates or blobs; if it loses such a type, a checksum of the types is appended.
        return (
            f"CASE WHEN variant_typeof({value}) SIMILAR TO '(?s)(OBJECT|ARRAY).*'"
            f" THEN {value}::JSON::VARCHAR || {build_variant_checksum_sql(value)}"
            f" ELSE {value}::VARCHAR || ' (' || variant_typeof({value}) || ')' END"
        )
    if type_.id in ("list", "array"):
        item = build_text_sql("x", _get_child_types(type_)[0])
        return f"list_transform({value}, lambda x: {item})::VARCHAR"
    if type_.id == "map":
        key, item = (
            build_text_sql(f"x.{part}", child)
            for part, child in zip(("key", "value"), _get_child_types(type_), strict=True)
        )
        return f"list_transform(map_entries({value}), lambda x: row({key}, {item}))::VARCHAR"
    named_children = [
        (name, child) for name, child in type_.children if isinstance(child, DuckDBPyType)
    ]
    if type_.id == "union":
        # The cast of a list quotes an item that would be ambiguous with NULL.
        members = (
            f"WHEN {tag} THEN {build_text_sql(f'union_extract({value}, {tag})', child)}"
            for tag, child in ((quote_literal(name), child) for name, child in named_children[1:])
        )
        member = f"[CASE union_tag({value})::VARCHAR {' '.join(members)} END]::VARCHAR"
        return f"union_tag({value})::VARCHAR || ': ' || ({member})[2:-2]"
    fields = (
        f"{quote_literal(name or str(number))}: "
        + build_text_sql(f"struct_extract_at({value}, {number})", child)
        for number, (name, child) in enumerate(named_children, 1)
    )
    return f"CASE WHEN {value} IS NOT NULL THEN {{{', '.join(fields)}}}::VARCHAR END"


def format_type(type_: DuckDBPyType, format_leaf: Callable[[DuckDBPyType], str]) -> str:
    """Return `type_` as SQL, with `format_leaf` for all but structs, lists and maps."""
    if type_.id in ("list", "array"):
        return format_type(_get_child_types(type_)[0], format_leaf) + "[]"
    if type_.id == "map":
        key, value = (format_type(child, format_leaf) for child in _get_child_types(type_))
        return f"MAP({key}, {value})"
    if type_.id == "struct":
        return format_struct_type(
            dict(cast(list[tuple[str, DuckDBPyType]], type_.children)), format_leaf
        )
    return format_leaf(type_)


def format_struct_type(
    fields: Mapping[str, DuckDBPyType], format_leaf: Callable[[DuckDBPyType], str]
) -> str:
    """Return the SQL STRUCT type with `fields`, using `format_leaf` for their leaf types."""
    declarations = (
        f"{quote_identifier(name)} {format_type(type_, format_leaf)}"
        for name, type_ in fields.items()
    )
    return f"STRUCT({', '.join(declarations)})"


def _get_child_types(type_: DuckDBPyType) -> list[DuckDBPyType]:
    if type_.id not in _NESTED_KINDS:
        return []
    return [child for _, child in type_.children if isinstance(child, DuckDBPyType)]


def _get_box_name(type_: DuckDBPyType) -> str:
    if type_.id == "list":
        return f"{_get_box_name(cast(DuckDBPyType, type_.children[0][1]))}[]"
    return _BOX_NAMES.get(type_.id) or _TYPE_TOKEN.sub(_lowercase_unless_enum_value, str(type_))


def _lowercase_unless_enum_value(match: re.Match[str]) -> str:
    return match[1] or match[0].lower()


def _is_tagged(type_: DuckDBPyType) -> bool:
    return type_.id in ("variant", "union") or any(map(_is_tagged, _get_child_types(type_)))


def _get_shape(type_: DuckDBPyType) -> Shape:
    """Return the positions of the floats in `type_`, or None if it has none."""
    if type_.id in ("float", "double"):
        return type_.id
    shapes = tuple(map(_get_shape, _get_child_types(type_)))
    return (_NESTED_KINDS[type_.id], shapes) if any(shapes) else None
