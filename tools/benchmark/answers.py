"""Model-written answers to the sample courses, and mutants of answers."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ANSWERS_DIRECTORY = Path(__file__).with_name("samples") / "answers"
_HEADER = re.compile(r"^-- (\S+) (right|wrong): .*\n", re.MULTILINE)
_MUTATIONS = [
    (r"(?<= )>=(?= )", ">"),
    (r"(?<= )<=(?= )", "<"),
    (r"(?<= )>(?= )", ">="),
    (r"(?<= )<(?= )", "<="),
    (r"(?<= )=(?= )", "<>"),
    (r"\bLEFT JOIN\b", "JOIN"),
    (r"\bDISTINCT\b(?! (?:ON|FROM))", ""),
    (r"(?<=count\()(?!DISTINCT|\*)", "DISTINCT"),
    (r"(?<=sum\()(?!DISTINCT)", "DISTINCT"),
    (r"\bmax(?=\()", "min"),
    (r"\bmin(?=\()", "max"),
    (r"\bsum(?=\()", "max"),
    (r"\bavg(?=\()", "median"),
    (r"\b(?:dense_)?rank(?=\()", "row_number"),
    (r"\bDESC\b", "ASC"),
    (r"(?<=DESC), [\w.]+(?=\s*(?:;|$|\)|LIMIT))", ""),
    (r"(?<=\[)1(?=\])", "2"),
    (r"\bUNION ALL\b", "UNION"),
    (r"\bAND\b(?= [\w.]+ [<>=])", "OR"),
]


class Answer(NamedTuple):
    exercise: str
    label: str
    sql: str
    line: int = 0
    """The line number of the mutation, or 0 if the answer is not a mutant."""


def load_answers(course: str) -> list[Answer]:
    return read_answers(ANSWERS_DIRECTORY / f"{course}.sql")


def read_answers(file: Path) -> list[Answer]:
    parts = _HEADER.split(file.read_text(encoding="utf-8"))
    return list(map(Answer, parts[1::3], parts[2::3], parts[3::3], strict=True))


def generate_mutants(answer: Answer) -> Iterator[Answer]:
    """Yield mutants of `answer`, each with one mutation on line 2. Some may still be correct."""
    sql = " ".join(re.sub("--.*", "", answer.sql).split())
    for pattern, replacement in _MUTATIONS:
        for match in list(re.finditer(pattern, sql))[:2]:
            prefix, suffix = sql[: match.start()], sql[match.end() :]
            if not prefix.count("'") % 2:
                # A deletion is located at the preceding token.
                start = len(prefix) if replacement else len(prefix.rstrip().rpartition(" ")[0])
                text = f"{prefix[:start]}\n{prefix[start:]} {replacement}\n{suffix}"
                yield Answer(answer.exercise, "mutant", text, 2)


def write_submissions(directory: Path, answers: list[Answer]) -> None:
    """Write each of `answers` to `directory` as the submission of a separate learner."""
    for index, answer in enumerate(answers):
        (directory / str(index)).mkdir(parents=True)
        (directory / str(index) / f"{answer.exercise}.sql").write_text(answer.sql, encoding="utf-8")
