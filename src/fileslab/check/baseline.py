"""The baseline: the statements in Markdown scripts that are known to fail, by their content."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import BASELINE_FILE, SourceLocation, is_markdown
from fileslab.core.results import Diagnostic, FileResult

type Baseline = Mapping[str, Sequence[Mapping[str, str]]]
"""By page: the `checksum` of each failing statement in its fence, and its `sql` for a reader."""
_VERSION = 1
_MAX_EXCERPT_LENGTH = 80


def compute_baseline_key(fence_sql: str, statement_sql: str) -> str:
    """Return the checksum of a statement in its fence. Whitespace does not count."""
    text = "\0".join(" ".join(sql.split()) for sql in (fence_sql, statement_sql))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def split_by_baseline(
    root: Path, path: str, failures: Iterable[Diagnostic]
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Return the `failures` of the page `path` that are new, and those that are in the baseline."""
    entries = _parse_baseline(filesystem.read_if_present(root / BASELINE_FILE)).get(path, ())
    remaining = Counter(entry["checksum"] for entry in entries)
    new, known = list[Diagnostic](), list[Diagnostic]()
    for failure in failures:
        remaining[failure.baseline_key] -= 1
        (known if remaining[failure.baseline_key] >= 0 else new).append(failure)
    return new, known


def write_baseline(root: Path, results: Iterable[FileResult]) -> int:
    """Replace the baseline's entries for the pages of `results`. Return how many it has in all."""
    old_data = filesystem.read_if_present(root / BASELINE_FILE)
    pages = {
        path: entries
        for path, entries in _parse_baseline(old_data).items()
        if (root / path).exists()
    }
    for result in results:
        if result.shown is not None and is_markdown(result.path):
            failures = [*result.known_failures, *result.diagnostics]
            pages[result.path] = [
                {"checksum": failure.baseline_key, "sql": _format_excerpt(failure)}
                for failure in sorted(failures, key=lambda failure: failure.location.line)
                if failure.baseline_key
            ]
    pages = {path: entries for path, entries in sorted(pages.items()) if entries}
    text = json.dumps({"version": _VERSION, "pages": pages}, indent=1, ensure_ascii=False) + "\n"
    if text.encode() != old_data:
        filesystem.write_if_unchanged(root, BASELINE_FILE, old_data, text.encode())
    return sum(map(len, pages.values()))


def _format_excerpt(failure: Diagnostic) -> str:
    assert failure.statement
    return " ".join(failure.statement.code.split())[:_MAX_EXCERPT_LENGTH]


@lru_cache(maxsize=1)
def _parse_baseline(data: bytes | None) -> Baseline:
    if data is None:
        return {}
    location = SourceLocation(BASELINE_FILE)
    hint = "Restore it from version control, or delete it and run: fileslab update --baseline"
    try:
        content = json.loads(data)
        if (version := content["version"]) != _VERSION:
            message = f"it has version {version}, and this fileslab reads version {_VERSION}"
            raise CourseError(message, "Upgrade fileslab.", location)
        return {
            path: [
                {"checksum": str(item["checksum"]), "sql": item.get("sql", "")} for item in items
            ]
            for path, items in content["pages"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CourseError(f"not a valid baseline: {error!r}", hint, location) from None
