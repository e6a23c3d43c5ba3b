"""Convert rows to and from JSON documents. Structs and lists stay nested; other values are text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fileslab.engine.session import Session
from fileslab.engine.types import format_struct_type
from fileslab.sql.lexer import quote_literal

_SEMI_STRUCTURED_TYPES = ("JSON", "VARIANT")


@dataclass(frozen=True)
class RowType:
    native_type: str
    """The SQL STRUCT type of a row."""
    text_type: str
    """`native_type` with VARCHAR leaves, except that JSON and VARIANT leaves are JSON."""

    @classmethod
    def from_query(cls, session: Session, query: str) -> RowType | None:
        """Return the row type of `query`, or None if the query fails."""
        if not (columns := session.get_column_types(query)):
            return None
        text_type = format_struct_type(
            columns, lambda type_: "JSON" if str(type_) in _SEMI_STRUCTURED_TYPES else "VARCHAR"
        )
        return cls(format_struct_type(columns, str), text_type)

    def read_documents(self, session: Session, query: str, max_rows: int) -> list[Any]:
        """Return up to `max_rows` rows of `query` as JSON documents."""
        rows = f"(FROM ({query}) LIMIT {max_rows}) AS fileslab_row"
        json_rows = session.fetch_all(f"SELECT to_json(fileslab_row::{self.text_type}) FROM {rows}")
        documents: list[Any] = json.loads(f"[{','.join(text for (text,) in json_rows)}]")
        return documents

    def build_query(self, documents: Sequence[Any]) -> str:
        """Return a query that yields one row for each of `documents`."""
        rows = self._build_cast(documents, "[]", "CAST")
        return f"SELECT unnest(r) FROM (SELECT unnest({rows}) AS r)"

    def build_batch_query(self, batches: Sequence[Sequence[Any]]) -> str:
        """Return a query for the rows of `batches`, with the batch index as `fileslab_number`."""
        cast = self._build_cast(batches, "[][]", "TRY_CAST")
        lists = f"unnest({cast}) WITH ORDINALITY AS t(batch, n)"
        rows = f"SELECT n - 1 AS fileslab_number, unnest(batch) AS r FROM {lists}"
        return f"SELECT fileslab_number, unnest(r) FROM ({rows})"

    def _build_cast(self, documents: Sequence[Any], list_suffix: str, cast_keyword: str) -> str:
        structure = json.dumps(self.text_type + list_suffix)
        parsed = f"from_json({quote_literal(json.dumps(documents))}, {quote_literal(structure)})"
        return f"{cast_keyword}({parsed} AS {self.native_type}{list_suffix})"
