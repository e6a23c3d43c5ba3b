"""Parse the JSON of a nested value into a tree, keeping each number's own digits."""

import json
from typing import NamedTuple

MAX_NODES = 5000


class TreeNode(NamedTuple):
    label: str
    text: str | None
    """The value of a leaf, where None is NULL, or a description of a list or a struct."""
    children: list[TreeNode]


class _Number(str):
    pass


class _Members(list[tuple[str, object]]):
    pass


def parse_tree(json_text: str) -> TreeNode | None:
    """Return the tree of `json_text`, or None if it is a scalar, incomplete or too large."""
    if json_text.count(",") > MAX_NODES:
        return None
    try:
        value = json.loads(
            json_text,
            object_pairs_hook=_Members,
            parse_int=_Number,
            parse_float=_Number,
            parse_constant=_Number,
        )
        return root if (root := _build_node("", value)).children else None
    except ValueError, RecursionError:
        return None


def _build_node(label: str, value: object) -> TreeNode:
    if isinstance(value, _Members):
        return TreeNode(label, "{…}" if value else "{}", [_build_node(*item) for item in value])
    if isinstance(value, list):
        children = [_build_node(str(number), item) for number, item in enumerate(value, 1)]
        return TreeNode(label, f"[{len(value):,}]" if value else "[]", children)
    if value is None or isinstance(value, _Number):
        return TreeNode(label, value, [])
    return TreeNode(label, json.dumps(value, ensure_ascii=False), [])
