"""The translatable labels that `update` writes into a page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Labels:
    """The labels for one page. The field names are keys in `fileslab.toml`."""

    line: str = "line"
    lines: str = "lines"
    exercise: str = "Exercise"
    hint: str = "Hint"
    solution: str = "Solution"
