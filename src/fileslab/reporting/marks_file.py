"""Merge grades into the CSV file of `grade --csv`, preserving a teacher's edits."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fileslab.core import filesystem
from fileslab.core.errors import CourseError

NOT_GRADED = "not_graded"
_LEARNER, _SOLVED, _ID = "learner", "solved", "learner id"
_POINTS, _OTHER_POINTS = "points", "points earned"
# Without the prefix, a spreadsheet would parse the id 1.10 as the number 1.1.
_EXERCISE_PREFIX = "exercise "
_STATUSES = ("solved", "wrong", "error", "empty", NOT_GRADED)
_DELIMITERS = ",;\t"
_PLAIN_NAME = re.compile(r"[^\W\d_][^;\t\r\n]*|[1-9]\d{0,10}")
# In English, German, French, Spanish, Italian, Portuguese and Dutch. Prefixes also parse as dates.
_DATE_WORDS = """
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
    januar februar märz mrz mai juni juli oktober dezember janvier février mars avril juin juillet
    août septembre octobre novembre décembre enero febrero marzo abril mayo junio julio agosto
    septiembre octubre noviembre diciembre gennaio febbraio aprile maggio giugno luglio settembre
    ottobre dicembre janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    januari februari maart mrt mei augustus
"""
_BOOLEANS = "true false wahr falsch vrai faux verdadero falso vero verdadeiro waar onwaar"


class LearnerMarks(NamedTuple):
    name: str
    id: str
    statuses: Mapping[str, str]
    """By exercise id."""


class MergeResult(NamedTuple):
    """The effect of a merge on the file's existing cells."""

    changed_count: int
    backup: Path | None
    """A copy of the previous file, if any cell was changed."""
    custom_count: int
    """The number of cells left unchanged because they hold a teacher's text, not a status."""


@dataclass
class MarksFile:
    path: Path
    rows: list[list[str]] = field(default_factory=lambda: [[_LEARNER, _SOLVED]])
    header_index: int = 0
    delimiter: str = ","

    @classmethod
    def read(cls, path: Path) -> MarksFile:
        """Return the marks in `path`, or no marks. Raise CourseError if it holds anything else."""
        original = path.read_bytes() if path.is_file() else None
        if not original:
            return cls(path)
        text = filesystem.decode_source(original, str(path)).removeprefix("\ufeff")
        for delimiter in _DELIMITERS:
            try:
                rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
            except csv.Error:
                continue
            for index, row in enumerate(rows):
                if _LEARNER in row and _SOLVED in row:
                    return cls(path, rows, index, delimiter)
        raise CourseError(
            f"{path} has no columns {_LEARNER} and {_SOLVED}, and its content would be lost",
            "Name a new file, such as grades.csv.",
        )

    def merge(self, learners: Sequence[LearnerMarks], points: Mapping[str, float]) -> MergeResult:
        """Write the statuses and totals of `learners`. Other rows and columns are kept.

        `points` has what each exercise is worth, by id.
        """
        header, changed_count, custom_count = self.rows[self.header_index], 0, 0
        # Without the id beside it, a column of that title is the teacher's own.
        has_own_points = _OTHER_POINTS in header or (_POINTS in header and _ID not in header)
        for learner, learner_id, statuses in learners:
            columns = {
                self._find_column(_EXERCISE_PREFIX + id_): status
                for id_, status in statuses.items()
            }
            points_column = self._find_column(_OTHER_POINTS if has_own_points else _POINTS)
            id_column = self._find_column(_ID)
            for row in self._find_rows(learner):
                for column, status in columns.items():
                    if row[column] in ("", *_STATUSES):
                        changed_count += row[column] not in ("", status)
                        row[column] = status
                    else:
                        custom_count += 1
                row[id_column] = row[id_column] or (learner_id and escape_name(learner_id))
                solved_ids = [
                    title.removeprefix(_EXERCISE_PREFIX)
                    for title, cell in zip(header, row, strict=False)
                    if title.startswith(_EXERCISE_PREFIX) and cell == "solved"
                ]
                totals = {
                    header.index(_SOLVED): str(len(solved_ids)),
                    points_column: f"{sum(points.get(id_, 0) for id_ in solved_ids):.12g}",
                }
                for column, total in totals.items():
                    # Where a semicolon separates cells, a comma separates decimals.
                    total = total.replace(".", ",") if self.delimiter == ";" else total
                    if re.fullmatch(r"[\d.,]*", row[column]):
                        changed_count += row[column] not in ("", total)
                        row[column] = total
        # A changed status may have been a teacher's correction.
        backup = filesystem.write_numbered_backup(self.path) if changed_count else None
        self._write()
        return MergeResult(changed_count, backup, custom_count)

    def _find_column(self, title: str) -> int:
        """Return the index of the column `title`, which is added after all others if it is new."""
        header = self.rows[self.header_index]
        if title not in header:
            header += [""] * (max(map(len, self.rows[self.header_index :])) - len(header))
            header.append(title)
        return header.index(title)

    def _find_rows(self, learner: str) -> list[list[str]]:
        """Return the rows of `learner`, padded to the header's length. A missing one is added."""
        header, name = self.rows[self.header_index], escape_name(learner)
        column = header.index(_LEARNER)
        data_rows = self.rows[self.header_index + 1 :]
        rows = [row for row in data_rows if row[column : column + 1] in ([name], [learner])]
        if not rows:
            rows = [[""] * len(header)]
            self.rows += rows
        for row in rows:
            row.extend([""] * (len(header) - len(row)))
            row[column] = name
        return rows

    def _write(self) -> None:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self.delimiter).writerows(self.rows)
        # With a byte order mark, Excel reads the file as UTF-8.
        with filesystem.replace_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(buffer.getvalue().encode("utf-8-sig", "replace"))


def escape_name(name: str) -> str:
    """Return `name`, prefixed with an apostrophe if a spreadsheet would not parse it as text."""
    words = re.findall(r"[^\W\d_]+", name.lower())
    is_date = bool(words and re.search(r"\d", name)) and all(map(_is_date_word, words))
    if _PLAIN_NAME.fullmatch(name) and not is_date and name.lower() not in _BOOLEANS.split():
        return name
    return "'" + re.sub(r"[;\t\r\n]", " ", name)


def _is_date_word(word: str) -> bool:
    is_prefix = len(word) >= 3 and any(
        date_word.startswith(word) for date_word in _DATE_WORDS.split()
    )
    return is_prefix or word in ("am", "pm")
