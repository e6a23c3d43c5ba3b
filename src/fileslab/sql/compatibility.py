"""Converts the syntax trees and statement kinds of DuckDB 1.5 to those of 2.0, and back."""

import json
from decimal import Decimal
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from fileslab.sql.lexer import get_token_keys, get_top_level_tokens

type _JsonObject = dict[str, Any]

DUCKDB_VERSION: str = duckdb.__version__

IS_DUCKDB_1 = DUCKDB_VERSION.startswith("1.")

SINGLE_THREAD_CONFIG = {"threads": 1} | ({} if IS_DUCKDB_1 else {"async_threads": 0})


def get_statement_kinds(parser: DuckDBPyConnection, sql: str) -> list[str]:
    """Return the kind of each statement in `sql`, as DuckDB 2.0 reports it.

    DuckDB 1.5 expands some statements into several, and may read files to do so.
    """
    if IS_DUCKDB_1 and (leading_keys := get_token_keys(sql)[:3]):
        if leading_keys[0] in ("pragma", "import"):
            return ["PRAGMA"]
        if leading_keys == ("copy", "from", "database"):
            return ["COPY_DATABASE"]
    kinds = [statement.type.name for statement in parser.extract_statements(sql)]
    kinds = ["UNKNOWN" if kind == "???" else kind for kind in kinds]
    return ["MULTI"] if IS_DUCKDB_1 and kinds[1:] and ";" not in get_token_keys(sql) else kinds


def wrap_modification(sql: str) -> list[str]:
    """Return queries whose syntax trees may contain the clauses of the DML statement `sql`.

    In 2.0, an INSERT, UPDATE or DELETE has a tree when it is inside a CTE. For 1.5, a SELECT with
    the same clauses is substituted.
    """
    if not IS_DUCKDB_1:
        return [f"WITH _ AS ({sql}\n{suffix}) SELECT *" for suffix in ("", "RETURNING *")]
    keywords = [token for token in get_top_level_tokens(sql) if token.key in _CLAUSE_KEYWORDS]
    ends = [*(token.start for token in keywords[1:]), len(sql)]
    clauses: dict[str, str] = {}
    for keyword, end in zip(keywords, ends, strict=False):
        # A second FROM belongs to IS DISTINCT FROM.
        clauses.setdefault(keyword.key, sql[keyword.end : end])
    if "insert" in clauses or "truncate" in clauses or not keywords:
        return []
    tables = ", ".join(clauses[key] for key in ("update", "from", "using") if key in clauses)
    where = (
        sql[keywords[-1].start :]
        if keywords[-1].key == "where"
        else f"WHERE {clauses.get('where', 'true')}"
    )
    return [f"{sql[: keywords[0].start]} SELECT {clauses.get('set', '1')}\nFROM {tables}\n{where}"]


_CLAUSE_KEYWORDS = (
    "insert",
    "truncate",
    "update",
    "delete",
    "set",
    "from",
    "using",
    "where",
    "returning",
)


def upgrade_tree(text: str) -> str:
    """Return the JSON syntax tree `text` in the format of DuckDB 2.0."""
    if not IS_DUCKDB_1:
        return text
    return json.dumps(json.loads(text, object_hook=_upgrade_node), separators=(",", ":"))


def downgrade_tree(text: str) -> str:
    """Return the 2.0 syntax tree `text` in the format of the installed DuckDB."""
    return json.dumps(json.loads(text, object_hook=_downgrade_node)) if IS_DUCKDB_1 else text


def _upgrade_node(node: _JsonObject) -> _JsonObject:
    """Return `node` in the 2.0 format.

    A field with no equivalent is stored under `v1_json` as a string, which traversals skip.
    """
    kind = node.get("class")
    if kind in ("FUNCTION", "WINDOW"):
        arguments = node.pop("children")
        node["arguments"] = [
            {"name": argument["alias"], "expression": argument | {"alias": ""}}
            for argument in arguments
        ]
    elif kind == "CONSTANT":
        node |= {
            "literal": _create_literal(node["value"]),
            "v1_json": json.dumps(node.pop("value")),
        }
    elif kind == "CAST":
        name = (type_ := node.pop("cast_type"))["id"]
        node |= {"type_expr": {"type_name": name}, "v1_json": json.dumps(type_)}
        if name == "BOOLEAN" and (text := node["child"].get("literal", {}).get("text")) in (
            "t",
            "f",
        ):
            # DuckDB 1.5 represents true and false as casts of 't' and 'f' to BOOLEAN.
            node["child"]["literal"] = {"kind": "NULL_LITERAL", "text": text}
    elif "setop_type" in node and node.get("left"):
        node["children"] = [node.pop("left"), node.pop("right")]
    elif "materialized" in node and "query" in node:
        node["query_node"] = node.pop("query")["node"]
    elif "sample_size" in node:
        node["repeatable"] = node["seed"] >= 0
    return node


def _create_literal(value: _JsonObject) -> _JsonObject:
    type_, raw_value = value["type"], value.get("value")
    if value["is_null"]:
        return {"kind": "NULL_LITERAL", "text": ""}
    if isinstance(raw_value, dict) and "upper" in raw_value:
        raw_value = raw_value["upper"] * 2**64 + raw_value["lower"]
    if type_["id"] == "DECIMAL":
        return {
            "kind": "NUMERIC",
            "text": f"{Decimal(str(raw_value)).scaleb(-type_['type_info']['scale']):f}",
        }
    kinds = {int: "INTEGER", float: "NUMERIC"}
    return {"kind": kinds.get(type(raw_value), "STRING"), "text": str(raw_value)}


def _downgrade_node(node: _JsonObject) -> _JsonObject:
    kind = node.get("class")
    if kind in ("FUNCTION", "WINDOW"):
        arguments = node.pop("arguments")
        node["children"] = [
            argument["expression"] | {"alias": argument["name"]} for argument in arguments
        ]
    elif kind == "CONSTANT":
        node["value"] = value = json.loads(node["v1_json"])
        if value["type"]["id"] == "VARCHAR" and not value["is_null"]:
            value["value"] = node["literal"]["text"]
    elif kind == "CAST":
        node["cast_type"] = json.loads(node["v1_json"])
    elif "query_node" in node:
        node["query"] = {"node": node.pop("query_node"), "named_param_map": []}
    elif "setop_type" in node and len(node.get("children", ())) == 2:
        node["left"], node["right"] = node.pop("children")
    return node
