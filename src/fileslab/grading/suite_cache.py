"""A cache of generated instances in the user's cache directory, keyed by all that they depend on.

A missing, unreadable or unwritable entry only costs time.
"""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from fileslab.core.filesystem import replace_atomically
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Relation, Row
from fileslab.inference.values import Value

_MAX_AGE_SECONDS = 30 * 86400
_GENERATOR_PACKAGES = ("generation", "grading", "inference", "sql")


def load_instances(key: str, relations: Sequence[Relation]) -> list[Instance] | None:
    """Return the instances of `relations` that were stored under `key`, or None."""
    with suppress(OSError):
        checksum, _, text = _get_path(key).read_bytes().partition(b"\n")
        if checksum == hashlib.sha256(text).hexdigest().encode():
            return [
                Instance(
                    {
                        relation: [_decode_row(relation, *row) for row in rows]
                        for relation, rows in zip(relations, instance, strict=True)
                    }
                )
                for instance in json.loads(text, object_hook=_decode_value)
            ]
    return None


def store_instances(key: str, instances: Sequence[Instance]) -> None:
    """Store `instances` under `key`, and remove the entries older than `_MAX_AGE_SECONDS`."""
    encoded = [
        [[_encode_row(relation, row) for row in rows] for relation, rows in instance.rows.items()]
        for instance in instances
    ]
    text = json.dumps(encoded, default=lambda value: {type(value).__name__: str(value)}).encode()
    with suppress(OSError):
        (path := _get_path(key)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for entry in path.parent.iterdir():
            if entry.stat().st_mtime < time.time() - _MAX_AGE_SECONDS:
                entry.unlink()
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(hashlib.sha256(text).hexdigest().encode() + b"\n" + text)


def _get_path(key: str) -> Path:
    """Return the file for `key`. Entries are spread over directories, to keep each one short."""
    digest = hashlib.sha256(_read_generator_source() + key.encode(errors="replace")).hexdigest()
    root = Path(os.environ.get("FILESLAB_CACHE") or user_cache_path("fileslab", appauthor=False))
    return root / "suites" / digest[0] / digest[1:]


@cache
def _read_generator_source() -> bytes:
    """Return a digest of the code that generates instances, which changes between releases too."""
    root = Path(__file__).parent.parent
    files = (file for name in _GENERATOR_PACKAGES for file in sorted((root / name).glob("*.py")))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _encode_row(relation: Relation, row: Row) -> list[Value]:
    """Return the ID of `row`, then the index and the value of each cell that a mutation has set."""
    if (original := relation.get_original_row(row)) is row:
        return [row[0]]
    return [
        row[0],
        *([index, cell] for index, cell in enumerate(row) if cell is not original[index]),
    ]


def _decode_row(relation: Relation, row_id: int, *cells: tuple[int, Value]) -> Row:
    original, changes = relation.get_original_row((row_id,)), dict(cells)
    return (
        tuple(changes.get(index, cell) for index, cell in enumerate(original))
        if cells
        else original
    )


def _decode_value(encoded: dict[str, str]) -> Value:
    [(type_name, text)] = encoded.items()
    return Decimal(text) if type_name == "Decimal" else datetime.fromisoformat(text)
