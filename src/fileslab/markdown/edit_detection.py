"""Distinguish manually written text in a block from generated text that `update` may replace."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from fileslab.markdown.labels import Labels
from fileslab.markdown.markers import format_comment

_CHECKSUM = re.compile(r"(?:<!--|\{/\*) ?written by fileslab: (\w+) ?(?:-->|\*/\})")
_FENCE = re.compile(r"^(`{3,}|~{3,})(.*)\n(?s:.*?)^\1+$", re.MULTILINE)
_SOURCE_LINK = re.compile(r"\[([^]\n]*), [^],\n]+ [\d-]+\]\((\S*)#L[\dL-]+\)")
_BOX = re.compile(r"^```+text\n┌.*?^```+$", re.MULTILINE | re.DOTALL)
_NUMBER = re.compile(r"[-+]?[\d,._]+(e[-+]?\d+)?")


def format_checksum(lines: Sequence[str], is_mdx: bool) -> str:
    """Return the comment that ends an exercise block, with the checksum of `lines`.

    While the checksum matches, the whole block counts as generated text.
    """
    return format_comment(f"written by fileslab: {_compute_checksum(lines)}", is_mdx)


def _compute_checksum(lines: Sequence[str]) -> str:
    """Return a checksum of the words in `lines`, which a Markdown formatter does not change."""
    words = re.findall(r"[^\W_]+", " ".join(lines))
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]


def find_expected_box(lines: Sequence[str]) -> list[str]:
    """Return the fence with the expected result in the exercise block `lines`, or []."""
    match = _BOX.search("\n".join(lines))
    return match[0].split("\n") if match else []


def strip_checksum(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if not _CHECKSUM.fullmatch(line.strip())]


def find_manual_text(
    kind: str, old_lines: Sequence[str], new_lines: Sequence[str], labels: Labels
) -> str:
    """Return the manually written text that replacing `old_lines` with `new_lines` would lose."""
    lines = strip_checksum(old_lines)
    text = "\n".join(line.strip() for line in lines).strip()
    if _compute_checksum(lines) in _CHECKSUM.findall("\n".join(old_lines)) or _is_placeholder(text):
        return ""
    if kind == "exercise":
        old, new = (
            _BOX.sub("", block, 1) for block in (text, "\n".join(map(str.strip, new_lines)))
        )
        return _find_manual_exercise_text(old, new, labels, is_edited=len(lines) < len(old_lines))
    languages = {"", "text", _FENCE.findall("\n".join(new_lines))[0][1]}
    link = _SOURCE_LINK.search(text)
    if kind == "source" and link and link[1].count(" ") == link[2].count("%20"):
        text, languages = text.replace(link[0], "", 1), {*languages, "sql", "python"}
    fence = _FENCE.search(text)
    if fence and (fence[2].strip() in languages or "│" in fence[0]):
        text = text[: fence.start()] + text[fence.end() :]
    return text.strip()


def _find_manual_exercise_text(
    old_block: str, new_block: str, labels: Labels, *, is_edited: bool
) -> str:
    """Return the manually written text in `old_block`, or "".

    A task or hint that differs may only be stale. It is manual if it adds words to the new one.
    """
    (task, *hints), remainder = _split_exercise_block(old_block, labels)
    if not task.startswith((f"**{Labels.exercise}", f"**{labels.exercise}")):
        return task or remainder
    new_sections = _split_exercise_block(new_block, labels)[0]
    for old, new in zip_longest([task, *hints], new_sections, fillvalue=""):
        if old.count("\n\n") > new.count("\n\n") or _has_extra_words(old, new, is_edited=is_edited):
            return next((line for line in old.split("\n") if line not in new_block), old)
    return remainder if remainder not in new_block else ""


def _has_extra_words(old_text: str, new_text: str, *, is_edited: bool) -> bool:
    """Return whether `old_text` adds words to `new_text`.

    `is_edited` means that the block has a checksum, and that the checksum no longer matches.
    """
    old_words, new_words = (re.findall(r"\w+", text) for text in (old_text, new_text))
    if is_edited:
        # A substitution ("Two columns" for "One column") counts as stale, like an edited cell.
        max_extra_words = 2 if len(old_words) == len(new_words) else 0
        return (Counter(old_words) - Counter(new_words)).total() > max_extra_words
    remaining = iter(old_words)
    return len(old_words) > len(new_words) and all(word in remaining for word in new_words)


def _split_exercise_block(block: str, labels: Labels) -> tuple[list[str], str]:
    """Return the task and hints of `block`, and all other text except the solution's code."""
    hints = "|".join(map(re.escape, (Labels.hint, labels.hint)))
    summaries = rf"(?:{hints})(?: \d+)?|{Labels.solution}|{re.escape(labels.solution)}"
    details = rf"(?ms)^<details[^>]*>\s*<summary>({summaries})</summary>(.*?)^</details>$"
    task, *parts = re.split(details, block)
    sections, remainder, solution_count = [task.strip()], list(parts[2::3]), 0
    for summary, body in zip(parts[::3], parts[1::3], strict=True):
        if summary in (Labels.solution, labels.solution):
            remainder.append(body if solution_count else _FENCE.sub("", body, count=1))
            solution_count += 1
        else:
            sections.append(body.strip())
    return sections, "\n".join(remainder).strip()


def has_manual_text(old_text: str, new_text: str, golden_text: str, *, is_numeric: bool) -> bool:
    """Return whether `old_text`, between `value` markers, is more than a stale value.

    `new_text` is the current value, and `golden_text` is the value in the golden.
    """
    if old_text == golden_text or (
        _is_placeholder(old_text) and not any(map(str.isdigit, old_text))
    ):
        return False
    if new_text in ("true", "false"):
        return len(old_text.split()) > 1
    if is_numeric:
        return not _NUMBER.fullmatch(old_text.strip())
    values = [value for value in (new_text, golden_text) if value]
    if any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", old_text) for value in values):
        return old_text.strip() not in values
    return len(old_text.split()) > max(len(new_text.split()), len(golden_text.split())) + 2


def _is_placeholder(text: str) -> bool:
    """Return whether `text` has only punctuation and at most one short word, as "(TODO)" does."""
    is_one_word = re.fullmatch(r"[-(<\[{.! ]*(?:[A-Za-z0-9]{1,12}|\w/\w)[-)>\]}. ]*", text)
    return bool(is_one_word or re.fullmatch(r"[ -/:-@\[-`{-~…]*", text))
