"""Normalize paths in results: DuckDB 1.5 returns glob matches with backslashes on Windows."""

import os
import re
from dataclasses import replace
from pathlib import Path

from fileslab.core import filesystem
from fileslab.core.models import Output, Table

_SEPARATOR = r"(?:/|\\+)"


def normalize_separators(output: Output, root: Path) -> Output:
    """Return `output` with forward slashes in the path of each file below `root`.

    The paths are relative to the current directory. Any other backslash is kept.
    """
    if not isinstance(output, Table) or "\\\\" not in repr(output.rows):
        return output
    paths = (
        Path(os.path.relpath(root / path)).parts
        for path in filesystem.scan_directory(root, follow_symlinks=False)
    )
    patterns = [_SEPARATOR.join(map(re.escape, parts)) for parts in paths if len(parts) > 1]
    pattern = re.compile("|".join(sorted(patterns, key=len, reverse=True)))

    def normalize(text: str) -> str:
        return pattern.sub(lambda match: re.sub(_SEPARATOR, "/", match[0]), text)

    rows = (
        tuple(normalize(cell) if isinstance(cell, str) and "\\" in cell else cell for cell in row)
        for row in output.rows
    )
    return replace(output, rows=tuple(rows))
