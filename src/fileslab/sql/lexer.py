"""Tokenizes and quotes SQL without the cost of loading DuckDB. It does no semantic analysis."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_TOKEN = re.compile(
    r"""[\s\ufeff\u200b-\u200d\u2060]*+(?:
      (?P<comment> --[^\n]* )
    | (?P<block> /\* )
    | (?P<string> [eE]'(?:[^'\\]++|\\.|'')*+'? | '(?:[^']++|'')*+'?
                | (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?:(?P=tag)|\Z) )
    | (?P<quoted> "(?:[^"]++|"")*+"? )
    | (?P<word> [^\W\d][\w$]* )
    | (?P<number> \d[\d_]* )
    | (?P<symbol> \S )
    )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_DELIMITER = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """The text, in lower case for a keyword or an unquoted identifier."""
        return self.text.lower() if self.kind == "word" else self.text

    @property
    def value(self) -> str:
        """The text, without the quotes of a string or a quoted identifier."""
        if self.kind not in ("string", "quoted"):
            return self.text
        if self.text.startswith("$"):
            tag = self.text[: self.text.index("$", 1) + 1]
            return self.text.removeprefix(tag).removesuffix(tag)
        text = self.text.lstrip("eE")
        quote = text[0]
        return text[1:].removesuffix(quote).replace(quote * 2, quote)


def scan_tokens(text: str, position: int = 0) -> Iterator[Token]:
    """Yield the tokens of `text` from `position`, including comments.

    An unterminated block comment has the kind `unclosed`.
    """
    while match := _TOKEN.match(text, position):
        kind = match.lastgroup or ""
        start, position = match.span(kind)
        if kind == "block":
            kind, position = _scan_block_comment(text, start)
        yield Token(kind, text[start:position], start)


def _scan_block_comment(text: str, start: int) -> tuple[str, int]:
    """Return the token kind and end offset of the nestable block comment at `start`."""
    depth = 0
    for delimiter in _COMMENT_DELIMITER.finditer(text, start):
        depth += 1 if delimiter[0] == "/*" else -1
        if not depth:
            return "comment", delimiter.end()
    return "unclosed", len(text)


@lru_cache(maxsize=256)
def tokenize(sql: str) -> tuple[Token, ...]:
    """Return the tokens of `sql`, without comments."""
    return tuple(token for token in scan_tokens(sql) if token.kind != "comment")


@lru_cache(maxsize=4096)
def get_token_keys(sql: str) -> tuple[str, ...]:
    """Return the `key` of each token of `sql`, ignoring comments, whitespace and keyword case."""
    return tuple(token.key for token in tokenize(sql))


def join_lines(sql: str) -> str:
    """Return `sql` without comments, and with one space wherever tokens do not touch."""
    tokens = tokenize(sql)
    gaps = ["", *("" if left.end == right.start else " " for left, right in pairwise(tokens))]
    return "".join(gap + token.text for gap, token in zip(gaps, tokens, strict=False))


def extract_strings(sql: str) -> list[str]:
    """Return the values of the single-quoted string literals in `sql` that have no prefix."""
    return [token.value for token in tokenize(sql) if token.text[0] == "'"]


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def get_top_level_tokens(sql: str, start: int = 0) -> list[Token]:
    """Return the tokens from offset `start` to the enclosing bracket's end, except nested ones."""
    top_level_tokens, depth = [], 0
    for token in tokenize(sql):
        if token.start >= start:
            depth -= token.text in (")", "]", "}")
            if depth < 0:
                break
            if not depth:
                top_level_tokens.append(token)
            depth += token.text in ("(", "[", "{")
    return top_level_tokens


def find_clause_end(sql: str, start: int, terminators: tuple[str, ...]) -> int:
    """Return the end offset of the clause at `start`.

    It ends before the enclosing bracket closes, or before one of the keywords `terminators`.
    """
    end = start
    for token in get_top_level_tokens(sql, start):
        if token.key in terminators:
            break
        end = token.end
    return end


@lru_cache(maxsize=1024)
def extract_words(sql: str) -> frozenset[str]:
    """Return the lower-case words of `sql`, including those in strings and comments."""
    return frozenset(re.findall(r"\w+", sql.lower()))
