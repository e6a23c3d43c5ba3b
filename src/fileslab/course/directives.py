"""Parse directives, the `--| key: value` lines above a statement, and apply them to it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fileslab.core.directive_syntax import DIRECTIVE_SYNTAX
from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.models import KnownAnswer, SourceLocation, Statement
from fileslab.sql.lexer import get_token_keys, tokenize

_DIRECTIVE_LINE = re.compile(r"(?:--|#)([ \t]*)\|\s*([\w-]+)\s*:(.*)")
_EXERCISE_KEYS = (
    "title",
    "points",
    "task",
    "hint",
    "verify",
    "accept",
    "reject",
    "because",
    "types",
)
_REPEATABLE_KEYS = (
    "mask",
    "needs",
    "task",
    "hint",
    "verify",
    "accept",
    "reject",
    "because",
    "rule",
)
_SUBSTITUTION_MARK = "==>"
_KEYS_INVALID_ON_PYTHON_SOLUTIONS = ("mask", "types", "rule")
_KEYS_FOR_ANY_STATEMENT_KIND = ("name", "error", "needs", "audit")


class Directive(NamedTuple):
    key: str
    value: str
    location: SourceLocation


def parse_directive(comment: str, location: SourceLocation) -> Directive | None:
    """Return the directive in `comment`, or None if it is an ordinary comment."""
    if not (match := _DIRECTIVE_LINE.fullmatch(comment.strip())):
        return None
    spacing, key, value = match[1], match[2], match[3].strip()
    is_valid = key in DIRECTIVE_SYNTAX and re.fullmatch(DIRECTIVE_SYNTAX[key][0], value)
    # Formatters insert a space into --|, but a table drawn in a comment matches that pattern too.
    if spacing and not is_valid and (key not in DIRECTIVE_SYNTAX or value.endswith("|")):
        return None
    if key not in DIRECTIVE_SYNTAX:
        raise CourseError(
            f"unknown directive {key}", suggest_closest(key, DIRECTIVE_SYNTAX), location
        )
    if not is_valid:
        message = f"{key} can't be {value!r}" if value else f"{key} has no value"
        raise CourseError(
            message, f"Write it like this: {key}: {DIRECTIVE_SYNTAX[key][1]}", location
        )
    return Directive(key, value, location)


def apply_directives(statement: Statement, directives: Sequence[Directive]) -> Statement:
    """Validate `directives`, and return `statement` with its fields set from them."""
    if not directives:
        return statement
    values: dict[str, list[str]] = {}
    present_keys = {directive.key for directive in directives}
    for key, value, location in directives:
        if key in values and key not in _REPEATABLE_KEYS:
            raise CourseError(f"duplicate directive {key}", "Keep one of them.", location)
        if key in _EXERCISE_KEYS and "exercise" not in present_keys:
            hint = "Add a line like exercise: 4.2"
            raise CourseError(f"{key} without an exercise", hint, location)
        is_python_solution = statement.kind == "python" and "exercise" in present_keys
        is_allowed = (
            key not in _KEYS_INVALID_ON_PYTHON_SOLUTIONS
            if is_python_solution
            else key in _KEYS_FOR_ANY_STATEMENT_KIND
        )
        if statement.kind != "sql" and not is_allowed:
            raise CourseError(f"{key} applies only to SQL statements", "Remove it.", location)
        if key == "rule" and "exercise" in present_keys:
            hint = "Put it above a query of its own, which returns the rows that break it."
            raise CourseError("a rule can't be a solution", hint, location)
        values.setdefault(key, []).append(value)
    scalar_fields: dict[str, Any] = {
        key: values[key][0] for key in ("name", "error", "exercise", "title") if key in values
    }
    return replace(
        statement,
        **scalar_fields,
        mask=parse_name_lists(values.get("mask", [])),
        points=float(values["points"][0]) if "points" in values else 1,
        any_order="order" in values,
        tolerance=float(values["tolerance"][0]) if "tolerance" in values else None,
        skip_audit="audit" in values,
        task="\n".join(values.get("task", [])).strip(),
        verify="\n".join(values.get("verify", [])).rstrip("; "),
        hints=tuple(values.get("hint", [])),
        known_answers=_build_known_answers(statement, directives),
        exact_types="types" in values,
        rule=" ".join(values.get("rule", [])),
    )


def _build_known_answers(
    solution: Statement, directives: Sequence[Directive]
) -> tuple[KnownAnswer, ...]:
    answers: list[KnownAnswer] = []
    for key, value, location in directives:
        if key in ("accept", "reject"):
            text = (
                _apply_substitution(solution, value, location)
                if _SUBSTITUTION_MARK in value
                else value
            )
            answers.append(KnownAnswer(location, text, is_correct=key == "accept"))
        elif key == "because":
            if not answers or answers[-1].is_correct:
                hint = "Put it below the reject line that it explains."
                raise CourseError("because without a reject", hint, location)
            answers[-1] = replace(
                answers[-1], explanation=f"{answers[-1].explanation} {value}".strip()
            )
    return tuple(answers)


def _apply_substitution(solution: Statement, substitution: str, location: SourceLocation) -> str:
    """Return the code of `solution` with `substitution`, of the form OLD ==> NEW, applied.

    In SQL, matching ignores whitespace and the case of keywords.
    """
    old, _, new = (part.strip() for part in substitution.partition(_SUBSTITUTION_MARK))
    code = solution.code
    code_tokens, old_token_keys = (
        (tokenize(code), get_token_keys(old)) if solution.kind == "sql" else ((), ())
    )
    spans = [
        (code_tokens[index].start, code_tokens[index + len(old_token_keys) - 1].end)
        for index in range(len(code_tokens) if old_token_keys else 0)
        if get_token_keys(code)[index : index + len(old_token_keys)] == old_token_keys
    ] or [match.span() for match in re.finditer(re.escape(old), code) if old]
    if not spans:
        hint = f"Before {_SUBSTITUTION_MARK}, copy the part of the solution that is to be replaced."
        raise CourseError(f"the solution does not have {old!r}", hint, location)
    if len(spans) > 1:
        hint = (
            f"Copy more of the solution before {_SUBSTITUTION_MARK}, so that it matches only once."
        )
        raise CourseError(f"the solution has {old!r} {len(spans)} times", hint, location)
    [(start, end)] = spans
    return code[:start] + new + code[end:]


def parse_name_lists(values: Sequence[str]) -> tuple[str, ...]:
    """Return the unique names in the comma-separated `values`. A quoted name may have commas."""
    items = re.findall(r'\s*(?:"((?:[^"]|"")+)"|([^,]+))', ",".join(values))
    names = (quoted.replace('""', '"') or unquoted.strip() for quoted, unquoted in items)
    return tuple(dict.fromkeys(filter(None, names)))
