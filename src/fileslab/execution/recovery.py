"""Let a later fence of a Markdown script recreate an object, or leave an aborted transaction."""

import re
from dataclasses import dataclass, field, replace

from fileslab.core.models import ExecutionError, Output, RowLimit, Statement
from fileslab.engine.session import Session
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import get_token_keys, quote_identifier, tokenize
from fileslab.sql.statement_info import describe_statement

_REFERENCING_TABLE = re.compile(r'main key table of the table "(.+?)"')
_OBJECT_KINDS = ("table", "view", "macro", "function", "sequence", "type", "index", "schema")


@dataclass
class Recovery:
    """Runs the statements of one session. A conflict within one section is still an error."""

    _defining_sections: dict[str, int] = field(default_factory=dict)
    _aborting_statement: Statement | None = None
    _has_rolled_back: bool = False

    def run(self, session: Session, statement: Statement, limit: RowLimit) -> Output:
        """Return the output of `statement`, after resolving any conflict with earlier fences."""
        output = session.run(statement, limit)
        target = analyze_dependencies(statement.code).target if statement.sql_texts else frozenset()
        if _is_undeclared(statement, output, "transaction is aborted"):
            aborting = self._aborting_statement
            if aborting and aborting.fence_line != statement.fence_line:
                self._has_rolled_back = session.try_execute("ROLLBACK")
                is_same_section = aborting.section == statement.section and _declares_error(
                    aborting
                )
                retried = session.run(statement, limit)
                output = _mark_recovered(output) if is_same_section else retried
        elif self._has_rolled_back and _is_undeclared(
            statement, output, "no transaction is active"
        ):
            self._has_rolled_back, output = False, None
        if _is_undeclared(statement, output, "already exists") and target:
            is_same_section = statement.section in map(self._defining_sections.get, target)
            if not isinstance(retried := _create_again(session, statement, limit), ExecutionError):
                output = _mark_recovered(output) if is_same_section else retried
        if isinstance(output, ExecutionError) and not output.is_recovered:
            if "transaction is aborted" not in output.message:
                self._aborting_statement = statement
        elif target and describe_statement(statement.code).kind in ("CREATE", "ATTACH"):
            self._defining_sections |= dict.fromkeys(target, statement.section)
        return output


def _declares_error(statement: Statement) -> bool:
    return bool(statement.error or statement.shown_errors)


def _is_undeclared(statement: Statement, output: Output, fragment: str) -> bool:
    """Return whether `output` is an error with `fragment` that `statement` does not intend."""
    if not (isinstance(output, ExecutionError) and fragment in output.message):
        return False
    if statement.error:
        return not statement.matches_declared_error(output)
    return not any(fragment in text for _, text in statement.shown_errors)


def _mark_recovered(output: Output) -> Output:
    assert isinstance(output, ExecutionError)
    return replace(output, is_recovered=True)


def _create_again(session: Session, statement: Statement, limit: RowLimit) -> Output:
    """Run the CREATE or ATTACH `statement` in place of the existing object of that name."""
    code, keys, tokens = statement.code, get_token_keys(statement.code), tokenize(statement.code)
    replacement = replace(statement, code=f"{tokens[0].text} OR REPLACE{code[tokens[0].end :]}")
    output = session.run(replacement, limit)
    kind_index = next((index for index, key in enumerate(keys[:4]) if key in _OBJECT_KINDS), None)
    if not isinstance(output, ExecutionError) or kind_index is None:
        return output
    # OR REPLACE fails if the object has dependents or is of another kind.
    end = kind_index + 2
    while keys[end : end + 1] == (".",):
        end += 2
    name = "".join(token.text for token in tokens[kind_index + 1 : end])
    is_relation = keys[kind_index] in ("table", "view")
    for kind in ("table", "view") if is_relation else (keys[kind_index],):
        _drop_object(session, statement, kind, name, limit)
    return session.run(statement, limit)


def _drop_object(
    session: Session, origin: Statement, kind: str, name: str, limit: RowLimit
) -> None:
    """Drop the object `name`, and first any table that has a foreign key to it."""
    drop, dropped = replace(origin, code=f"DROP {kind} IF EXISTS {name} CASCADE"), set()
    while isinstance(error := session.run(drop, limit), ExecutionError):
        if not (match := _REFERENCING_TABLE.search(error.message)) or match[1] in dropped:
            return
        dropped.add(match[1])
        _drop_object(session, origin, "table", quote_identifier(match[1]), limit)
