"""Generate small edits of a statement. They are based on tokens, so many are not valid SQL."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from fileslab.grading.grade import ClauseKind
from fileslab.sql.lexer import Token, find_clause_end, tokenize

_SUBSTITUTION_GROUPS: dict[ClauseKind, list[tuple[str, ...]]] = {
    ClauseKind.COMPARISON: [
        ("<", "<=", ">", ">="),
        ("=", "<>", "!=", ">=", "<="),
        ("like", "ilike"),
    ],
    ClauseKind.CONDITION: [("and", "or"), ("any", "all")],
    ClauseKind.FUNCTION: [
        ("min", "max"),
        ("sum", "count", "avg"),
        ("avg", "median"),
        ("rank", "dense_rank", "row_number"),
        ("lag", "lead"),
        ("first", "last"),
        ("arg_min", "arg_max"),
        ("round", "floor", "ceil"),
        ("least", "greatest"),
        ("/", "//"),
        ("+", "-"),
        ("rows", "range"),
    ],
    ClauseKind.OTHER: [("union", "intersect", "except")],
}
_JOIN_KEYWORDS = ("inner", "left", "right", "full", "outer", "semi", "anti")
_CLAUSE_KINDS = {
    **dict.fromkeys(("where", "having", "qualify", "on", "when", "filter"), ClauseKind.CONDITION),
    "order": ClauseKind.SORT,
    "group": ClauseKind.GROUPING,
    "partition": ClauseKind.GROUPING,
    "limit": ClauseKind.LIMIT,
    "join": ClauseKind.JOIN,
    "select": ClauseKind.OTHER,
    "from": ClauseKind.OTHER,
    "set": ClauseKind.OTHER,
}
_CLAUSE_TERMINATORS = (
    *(keyword for keyword in _CLAUSE_KINDS if keyword not in ("when", "filter")),
    *_JOIN_KEYWORDS,
    "union",
    "rows",
    "then",
)
_AFTER_WHERE = (
    "group",
    "having",
    "window",
    "qualify",
    "order",
    "limit",
    "union",
    "except",
    "select",
)
_AGGREGATES = ("count", "sum", "avg", "list", "string_agg")
_QUALIFIER = re.compile(r"\b[A-Za-z_]\w*\.(?=\w)")
_COMPOUND_TOKEN = re.compile(r"[<>=!]{2}|//|\d+\.\d*")


@dataclass(frozen=True)
class Edit:
    """A replacement of the characters `start:end` of a statement by `text`."""

    clause_kind: ClauseKind
    start: int
    end: int
    text: str
    highlight: tuple[int, int] | None = None
    """The span to show to the learner, if it is not `start:end`."""
    is_coarse: bool = False
    """Whether it replaces a whole item, which locates a fault less exactly than a token does."""


def tokenize_compounds(sql: str) -> list[Token]:
    """Return the tokens of `sql`, with each operator or decimal number merged into one token."""
    merged: list[Token] = []
    for token in tokenize(sql):
        if (
            merged
            and merged[-1].end == token.start
            and _COMPOUND_TOKEN.fullmatch(merged[-1].text + token.text)
        ):
            merged[-1] = merged[-1]._replace(text=merged[-1].text + token.text)
        else:
            merged.append(token)
    return merged


def generate_edits(
    sql: str, answer_tokens: list[Token], solution_sql: str, solution_tokens: list[Token]
) -> Iterator[Edit]:
    """Yield the edits of `sql`, some of which take a part of `solution_sql`."""
    yield from _generate_diff_edits(answer_tokens, solution_sql, solution_tokens)
    for index, token in enumerate(answer_tokens):
        yield from _generate_token_edits(answer_tokens, index, solution_tokens)
        if token.key in _CLAUSE_KINDS:
            yield from _generate_clause_edits(
                sql, answer_tokens, index, solution_sql, solution_tokens
            )
        yield from _generate_transplants(sql, answer_tokens, index, solution_sql, solution_tokens)
    answer_keys = [token.key for token in answer_tokens]
    for keyword in ("order", "limit", "having"):
        for clause_token in (
            token
            for token in solution_tokens
            if token.key == keyword and keyword not in answer_keys
        ):
            end = find_clause_end(solution_sql, clause_token.end, _CLAUSE_TERMINATORS)
            clause = solution_sql[clause_token.start : end]
            later_clause_starts = [
                token.start
                for token in answer_tokens
                if token.key in ("order", "limit") and keyword != "limit"
            ]
            start = later_clause_starts[0] if later_clause_starts else len(sql)
            highlight = answer_tokens[-1].start, answer_tokens[-1].end
            yield Edit(_CLAUSE_KINDS[keyword], start, start, clause, highlight)


def _generate_diff_edits(
    answer_tokens: list[Token], solution_sql: str, solution_tokens: list[Token]
) -> Iterator[Edit]:
    """Yield an edit for each short run in which `answer_tokens` differ from `solution_tokens`."""
    matcher = SequenceMatcher(
        None,
        [token.key for token in answer_tokens],
        [token.key for token in solution_tokens],
        autojunk=False,
    )
    changes = [opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    for _, old_start, old_end, new_start, new_end in changes if matcher.ratio() > 0.6 else ():
        removed, added = answer_tokens[old_start:old_end], solution_tokens[new_start:new_end]
        if len(removed) <= 12 and len(added) <= 12:
            anchors = removed or [answer_tokens[max(old_start - 1, 0)]]
            start, end = (anchors[0].start, anchors[-1].end) if removed else (anchors[0].end,) * 2
            text = solution_sql[added[0].start : added[-1].end] if added else ""
            clause_kind = _classify_change([*removed, *added], answer_tokens[:old_start])
            yield Edit(clause_kind, start, end, text, (anchors[0].start, anchors[-1].end))


def _classify_change(changed: Sequence[Token], preceding: Sequence[Token]) -> ClauseKind:
    changed_keys = {token.key for token in changed}
    if len(changed) <= 2:
        for clause_kind, groups in _SUBSTITUTION_GROUPS.items():
            if any(changed_keys <= set(group) for group in groups):
                return clause_kind
        if all(token.kind in ("number", "string") for token in changed):
            return (
                ClauseKind.INDEX
                if preceding[-1:] and preceding[-1].key == "["
                else ClauseKind.VALUE
            )
    if changed_keys == {"distinct"} or changed_keys <= set(_JOIN_KEYWORDS):
        return ClauseKind.DISTINCT if "distinct" in changed_keys else ClauseKind.JOIN
    depth = 0
    for token in [*changed[:1], *preceding[::-1]]:
        # Tokens inside closed parentheses belong to another query.
        depth = max(depth + (token.key == ")") - (token.key == "("), 0)
        if not depth and token.key in _CLAUSE_KINDS:
            return _CLAUSE_KINDS[token.key]
    return ClauseKind.OTHER


def _generate_token_edits(
    answer_tokens: list[Token], index: int, solution_tokens: list[Token]
) -> Iterator[Edit]:
    """Yield the edits that replace, remove or extend `answer_tokens[index]`."""
    target = answer_tokens[index]
    next_keys = [token.key for token in answer_tokens[index + 1 : index + 3]]
    key, previous_key = target.key, answer_tokens[index - 1].key if index else ""

    def replace_target(clause_kind: ClauseKind, *texts: str) -> Iterator[Edit]:
        return (
            Edit(clause_kind, target.start, target.end, text)
            for text in texts
            if text.lower() != key
        )

    for clause_kind, groups in _SUBSTITUTION_GROUPS.items():
        yield from replace_target(
            clause_kind, *(text for group in groups if key in group for text in group)
        )
    if key in ("distinct", "not") or (previous_key, key) == ("union", "all"):
        yield from replace_target(ClauseKind.CONDITION if key == "not" else ClauseKind.DISTINCT, "")
    if key in ("select", "union") and next_keys[:1] not in (["distinct"], ["all"]):
        yield from replace_target(
            ClauseKind.DISTINCT, "SELECT DISTINCT" if key == "select" else "UNION ALL"
        )
    if key in ("asc", "desc"):
        yield from replace_target(ClauseKind.SORT, "ASC", "DESC")
    if key == "join":
        first_index = index
        while answer_tokens[first_index - 1].key in _JOIN_KEYWORDS:
            first_index -= 1
        for join_type in ("LEFT", "INNER", "RIGHT", "FULL"):
            yield Edit(
                ClauseKind.JOIN, answer_tokens[first_index].start, target.end, f"{join_type} JOIN"
            )
    if key == "between" and "and" in [token.key for token in answer_tokens[index + 1 : index + 4]]:
        yield from _generate_between_edits(answer_tokens, index)
    if key in _AGGREGATES and next_keys[:1] == ["("]:
        yield from _generate_aggregate_edits(answer_tokens, index)
    if target.kind in ("number", "string"):
        clause_kind = (
            ClauseKind.INDEX
            if previous_key in ("[", ":")
            else ClauseKind.LIMIT
            if previous_key in ("limit", "offset")
            else ClauseKind.VALUE
        )
        answer_texts = [token.text for token in answer_tokens]
        new_literals = [
            token.text
            for token in solution_tokens
            if token.kind == target.kind and token.text not in answer_texts
        ]
        adjacent_integers = [str(int(key) + delta) for delta in (1, -1)] if key.isdigit() else []
        yield from replace_target(clause_kind, *new_literals[:4], *adjacent_integers)
    elif (
        target.kind == "word"
        and key not in {token.key for token in solution_tokens}
        and previous_key != "as"
    ):
        is_call = next_keys[:1] == ["("]
        name_tokens = (
            token
            for token, next_token in pairwise(solution_tokens)
            if token.kind == "word"
            and not token.text.isupper()
            and (next_token.key == "(") == is_call
        )
        answer_keys = {token.key for token in answer_tokens}
        new_names = [
            token.text
            for token in name_tokens
            if token.key not in answer_keys and len(token.key) > 2
        ]
        if not target.text.isupper() and len(key) > 2 and key not in _JOIN_KEYWORDS:
            clause_kind = (
                ClauseKind.VALUE if key in ("null", "true", "false") else ClauseKind.COLUMN
            )
            yield from replace_target(
                ClauseKind.FUNCTION if is_call else clause_kind, *dict.fromkeys(new_names[:3])
            )


def _generate_between_edits(answer_tokens: list[Token], index: int) -> Iterator[Edit]:
    """Yield the edits that exclude either or both bounds of the BETWEEN at `index`."""
    operand_index = index - 3 if index > 2 and answer_tokens[index - 2].key == "." else index - 1
    between = answer_tokens[index]
    conjunction = next(token for token in answer_tokens[index:] if token.key == "and")
    operand = "".join(token.text for token in answer_tokens[operand_index:index])
    lower_bound = " ".join(
        token.text for token in answer_tokens[index + 1 : answer_tokens.index(conjunction)]
    )
    for lower_operator, upper_operator in (">=", "<"), (">", "<="), (">", "<"):
        text = f"{lower_operator} {lower_bound} AND {operand} {upper_operator}"
        highlight = between.start, between.end
        yield Edit(ClauseKind.COMPARISON, between.start, conjunction.end, text, highlight)


def _generate_aggregate_edits(answer_tokens: list[Token], index: int) -> Iterator[Edit]:
    """Yield the edits of the argument of the aggregate call at `index`."""
    function, opening = answer_tokens[index], answer_tokens[index + 1]
    argument = answer_tokens[min(index + 2, len(answer_tokens) - 1)]
    highlight = function.start, argument.end
    if argument.key == "*":
        triples = zip(answer_tokens, answer_tokens[1:], answer_tokens[2:], strict=False)
        for qualified_name in dict.fromkeys(
            f"{table.text}.{column.text}" for table, dot, column in triples if dot.key == "."
        ):
            yield Edit(ClauseKind.FUNCTION, argument.start, argument.end, qualified_name, highlight)
    elif argument.key != "distinct":
        yield Edit(
            ClauseKind.DISTINCT,
            opening.end,
            opening.end,
            "DISTINCT",
            (function.start, function.end),
        )
        closing = next((token for token in answer_tokens[index:] if token.key == ")"), argument)
        if function.key == "count":
            yield Edit(ClauseKind.FUNCTION, argument.start, closing.start, "*", highlight)


def _generate_clause_edits(
    sql: str,
    answer_tokens: list[Token],
    index: int,
    solution_sql: str,
    solution_tokens: list[Token],
) -> Iterator[Edit]:
    """Yield the edits of the clause at `index`.

    Each removes or reverses an item, or adds one from a clause of the same kind in `solution_sql`.
    """
    keyword, clause_kind = answer_tokens[index], _CLAUSE_KINDS[answer_tokens[index].key]
    item_spans = _find_item_spans(answer_tokens, index)
    if not item_spans or clause_kind in (ClauseKind.OTHER, ClauseKind.JOIN):
        return
    highlight, end_offset = (keyword.start, item_spans[-1][1]), item_spans[-1][1]
    if clause_kind == ClauseKind.LIMIT:
        yield Edit(clause_kind, keyword.start, end_offset, "")
        return
    separator = "AND" if clause_kind == ClauseKind.CONDITION else ","
    for item_index, (start, end) in enumerate(item_spans):
        if clause_kind == ClauseKind.CONDITION:
            yield Edit(clause_kind, start, end, "true")
        elif item_index:
            yield Edit(clause_kind, item_spans[item_index - 1][1], end, "", (start, end))
        if clause_kind == ClauseKind.SORT and not re.search(r"(?i)\b(asc|desc)\b", sql[start:end]):
            yield Edit(clause_kind, end, end, "DESC", (start, end))
    new_items = _list_items(clause_kind, solution_sql, solution_tokens)
    if clause_kind == ClauseKind.SORT:
        new_items += ["1", "2"]
    for item in new_items:
        if item not in (sql[start:end] for start, end in item_spans):
            yield Edit(clause_kind, end_offset, end_offset, f"{separator} {item}", highlight)
            for start, end in item_spans if keyword.key != "on" else ():
                yield Edit(clause_kind, start, end, item, is_coarse=True)


def _generate_transplants(
    sql: str,
    answer_tokens: list[Token],
    index: int,
    solution_sql: str,
    solution_tokens: list[Token],
) -> Iterator[Edit]:
    """Yield the edits that give the construct at `index` a part of `solution_sql`, or an ELSE."""
    token, following = answer_tokens[index], answer_tokens[index + 1 : index + 2]
    if token.key == "from":
        end = find_clause_end(sql, token.end, ("where", *_AFTER_WHERE))
        if not sql[end:].lstrip().lower().startswith("where"):
            for item in _list_items(ClauseKind.CONDITION, solution_sql, solution_tokens):
                yield Edit(ClauseKind.CONDITION, end, end, f"WHERE {item}", (token.start, end))
    elif token.key == "end" and following:
        yield Edit(ClauseKind.CONDITION, token.start, token.end, "ELSE 0 END")
    elif token.key in _AGGREGATES and following and following[0].key == "(":
        end = sql.find(")", find_clause_end(sql, following[0].end, ())) + 1
        for name, opening in pairwise(solution_tokens):
            if name.key in _AGGREGATES and opening.key == "(":
                call = solution_sql[name.start : find_clause_end(solution_sql, opening.end, ())]
                yield Edit(
                    ClauseKind.FUNCTION,
                    token.start,
                    end,
                    f"{_QUALIFIER.sub('', call)})",
                    is_coarse=True,
                )


def _list_items(clause_kind: ClauseKind, sql: str, tokens: list[Token]) -> list[str]:
    """Return the items of the clauses of `clause_kind` in `sql`, also without their qualifiers."""
    indexes = (i for i, token in enumerate(tokens) if _CLAUSE_KINDS.get(token.key) == clause_kind)
    items = [sql[start:end] for index in indexes for start, end in _find_item_spans(tokens, index)]
    return list(dict.fromkeys([*items, *(_QUALIFIER.sub("", item) for item in items)]))


def _find_item_spans(sql_tokens: list[Token], index: int) -> list[tuple[int, int]]:
    """Return the start and end offsets of each condition or key in the clause at `index`."""
    is_list = sql_tokens[index].key in ("order", "group", "partition")
    body_tokens = sql_tokens[index + (2 if is_list else 1) :]
    spans, depth = list[tuple[int, int]](), 0
    starts_item, in_between = True, False
    for token in body_tokens:
        depth += (token.key in ("(", "[")) - (token.key in (")", "]"))
        if depth < 0 or (not depth and token.key in _CLAUSE_TERMINATORS):
            break
        if not depth and token.key == ("," if is_list else "and") and not in_between:
            starts_item = True
            continue
        in_between = token.key == "between" or (in_between and token.key != "and")
        spans.append((token.start if starts_item else spans.pop()[0], token.end))
        starts_item = False
    return spans
