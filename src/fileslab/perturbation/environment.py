"""Perturbations that simulate running a script on another machine or at another time."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Literal

from fileslab.core.models import Script
from fileslab.engine.instances import REPLACE_CATALOG_SQL
from fileslab.engine.versions import GLOB_USES_SYSTEM_SEPARATOR, READ_FILE_OPTIONS
from fileslab.sql import ast
from fileslab.sql.lexer import find_clause_end, tokenize
from fileslab.sql.parser import (
    parse_call,
    try_query_private,
)
from fileslab.sql.rewrite import Transform, format_temporary_macro, rewrite
from fileslab.sql.statement_info import collect_names, describe_statement

# Later than any future date in a course, but before 2099-12-31, the sentinel for "never".
_MAX_YEARS_AHEAD = 50
_PATH_COLUMNS = ("filename", "file", "file_name")


@dataclass(frozen=True)
class EnvironmentPerturbation:
    name_pattern: str
    """A regular expression for the functions, keywords and columns that are affected."""
    cause: str
    hint: str
    build_preludes: Callable[[Script], Sequence[Sequence[str]]] = lambda script: [[]]
    """Returns, for each rerun, the statements to run before the script."""
    transform_node: Transform | None = None
    """Applied to each syntax tree node of the script's queries."""
    transform_sql: Callable[[str], str] = str
    """Applied to a statement's text, for the clauses that have no syntax tree."""
    changes_separators: bool = False
    """Whether the paths in a rerun's results are normalized, as they are on Windows."""
    source: Literal["randomness", "the clock", "the machine"] = "the machine"
    """What a result that changes under it depends on."""

    def find_affected_name(self, codes: Sequence[str]) -> str:
        """Return a name in `codes` that matches `name_pattern`, or "". Prefer a function call."""
        calls = {name for code in codes for name in describe_statement(code).calls}
        matches = filter(re.compile(self.name_pattern).fullmatch, collect_names(codes))
        return min(matches, key=lambda name: (name not in calls, name), default="")

    def apply(self, sql: str) -> str:
        if not self.find_affected_name([sql]):
            return sql
        return self.transform_sql(rewrite(sql, self.transform_node) if self.transform_node else sql)


def _build_clock_preludes(script: Script) -> Iterator[list[str]]:
    """Yield preludes that advance the clock by fixed offsets, and past the dates in `script`."""
    current_year = date.today().year
    # Steps of 31 days and 2 hours reach every month, weekday and time of day.
    offsets = [f"{31 * step} days {2 * step}:{step}:{step}" for step in range(1, 13)]
    times = [
        f"now() + INTERVAL '{offset}'"
        for offset in [*offsets, "5 years", f"{_MAX_YEARS_AHEAD} years"]
    ]
    for literal_year, month_day in sorted(
        set(re.findall(r"\b(2\d{3})(-\d\d-\d\d)?\b", " ".join(script.sql_texts)))
    ):
        if current_year <= int(literal_year) < current_year + _MAX_YEARS_AHEAD and len(times) < 24:
            day = f"{literal_year}{month_day or '-07-01'}"
            timestamp = f"TRY_CAST('{day}' AS TIMESTAMPTZ) + INTERVAL 36 HOURS"
            times.append(f"greatest(now(), {timestamp})")
    for time in times:
        casts = dict.fromkeys(("now", "get_current_timestamp", "transaction_timestamp"), "") | {
            "today": "::DATE",
            "current_date": "::DATE",
            "get_current_time": "::TIMETZ",
            "current_localtime": "::TIMESTAMP::TIME",
            "current_localtimestamp": "::TIMESTAMP",
        }
        yield [
            *(
                format_temporary_macro(f"{name}()", f"SELECT ({time}){cast}")
                for name, cast in casts.items()
            ),
            """CREATE TEMP MACRO age(a) AS system.main.age(today(), a),
                (a, b) AS system.main.age(a, b)""",
        ]


def _mock_functions(queries: dict[str, str], *settings: str) -> Callable[[Script], list[list[str]]]:
    """Return a prelude builder that runs `settings` and mocks the functions that a script uses.

    `queries` maps the signature of each function to the body of the macro that replaces it.
    """

    def build_preludes(script: Script) -> list[list[str]]:
        # PRAGMA version calls pragma_version().
        names = {
            prefix + name for name in collect_names(script.sql_texts) for prefix in ("", "pragma_")
        }
        signatures = (signature for signature in queries if signature.partition("(")[0] in names)
        macros = (format_temporary_macro(signature, queries[signature]) for signature in signatures)
        return [[*settings, *macros]]

    return build_preludes


def _override_column(function: str, column: str, value: str) -> dict[str, str]:
    return {f"{function}()": f"SELECT * REPLACE ({value} AS {column}) FROM {function}()"}


def _change_sample_seed(node: ast.Node) -> bool:
    if not (isinstance(node, ast.Sample) and node.repeatable):
        return False
    node.seed += 1
    return True


def _replace_system_separator(node: ast.Node) -> bool:
    """Make a `parse_*` call `node` with the argument 'system' use the other system's separator."""
    if not (isinstance(node, ast.Function) and node.name.startswith("parse_")):
        return False
    literals = [item for item in ast.find_all(node.arguments, ast.Literal) if item.text == "system"]
    for literal in literals:
        literal.text = "forward_slash" if os.sep == "\\" else "backslash"
    return bool(literals)


def _swap_path_separators(node: ast.Node) -> bool:
    """Make the references to a path column in `node` use the other system's separator."""
    if not (isinstance(node, ast.Select) and _has_glob(node.from_table)):
        return False
    clauses = [
        child for child in node.get_children() if child not in (node.from_table, node.cte_map)
    ]
    columns = ast.find_outside_subqueries(clauses, ast.ColumnRef)
    references = [column for column in columns if column.name in _PATH_COLUMNS]
    for reference in references:
        implicit_alias = reference.column_names[-1] if reference in node.select_list else ""
        call = parse_call(r"translate(x, '/\', '\/')", reference.with_alias(""))
        reference.replace_with(call.with_alias(reference.alias or implicit_alias))
    return bool(references)


def _has_glob(table: ast.TableRef) -> bool:
    """Return whether the FROM clause `table` itself reads files by a pattern."""
    nodes = list(ast.walk(table, prune=lambda node: isinstance(node, ast.Query)))
    texts = [node.table_name for node in nodes if isinstance(node, ast.BaseTable)]
    texts += [node.text for node in nodes if isinstance(node, ast.Literal)]
    return any(re.search(r"[*?\[]", text) for text in texts)


def _scale_file_size(factor: float, sql: str) -> str:
    """Return `sql` with the FILE_SIZE_BYTES of a COPY to Parquet multiplied by `factor`.

    That simulates the effect of different compressed sizes on where the files are split.
    """
    names = describe_statement(sql).names
    if "parquet" not in names or "uncompressed" in names:
        return sql
    for option in reversed([token for token in tokenize(sql) if token.key == "file_size_bytes"]):
        end = find_clause_end(sql, option.end, (",",))
        value = f"({sql[option.end : end]})::VARCHAR"
        size_query = (
            f"SELECT coalesce(TRY_CAST({value} AS UBIGINT), parse_formatted_bytes({value}))"
        )
        for (size,) in try_query_private(size_query) or ():
            sql = f"{sql[: option.end]} {round(size * factor)}{sql[end:]}"
    return sql


_MTIME_QUERY = f"""SELECT * REPLACE (last_modified + INTERVAL '400 days 7 hours' AS last_modified)
    FROM {{}}(p{READ_FILE_OPTIONS[1]})"""
ENVIRONMENT_PERTURBATIONS = (
    EnvironmentPerturbation(
        r"random|uuid(v\d)?|gen_random_uuid",
        "is different in every run",
        "Use hash() or md5() of a key instead, call setseed() first, or mask the column.",
        source="randomness",
    ),
    EnvironmentPerturbation(
        "sample|tablesample|reservoir_quantile",
        "picks other rows in each run, and with a seed, on each system",
        "Take ORDER BY hash(key) LIMIT n instead.",
        transform_node=_change_sample_seed,
        source="randomness",
    ),
    EnvironmentPerturbation(
        "now|today|ag[eo]|(get_)?current_(date|(local)?time(stamp)?)"
        "|localtime(stamp)?|transaction_timestamp",
        "reads the clock",
        "Use a fixed date, such as the latest one in the data, or mask the column.",
        lambda script: list(_build_clock_preludes(script)),
        source="the clock",
    ),
    EnvironmentPerturbation(
        "(list|array)_(distinct|intersect)",
        "gives its items in another order on Windows",
        "Put list_sort() around it.",
        _mock_functions(
            {
                f"{kind}_{call}": f"SELECT list_reverse({kind}_{call})"
                for kind in ("list", "array")
                for call in ("distinct(a)", "intersect(a, b)")
            }
        ),
    ),
    EnvironmentPerturbation(
        r"parse_(path|filename|dirname|dirpath)",
        "uses the system's path separator",
        "Leave its argument 'system' out.",
        transform_node=_replace_system_separator,
    ),
    EnvironmentPerturbation(
        "read_text|read_blob",
        "gives a file's time, which changes whenever it is written or checked out",
        "Leave last_modified out, or mask it.",
        _mock_functions(
            {
                f"{name}(p{READ_FILE_OPTIONS[0]})": _MTIME_QUERY.format(name)
                for name in ("read_text", "read_blob")
            }
        ),
    ),
    *(
        EnvironmentPerturbation(
            "file_size_bytes",
            "splits the files by their compressed size, which differs between systems",
            "Split with ROW_GROUPS_PER_FILE or PARTITION_BY, or choose another size.",
            transform_sql=partial(_scale_file_size, factor),
        )
        for factor in (0.98, 1.02)
    ),
    *(
        [
            EnvironmentPerturbation(
                "|".join(_PATH_COLUMNS),
                "has backslashes on Windows if it comes from a glob, with DuckDB 1.5",
                r"Use parse_filename(), or replace(filename, '\', '/') before anything else.",
                transform_node=_swap_path_separators,
                changes_separators=True,
            )
        ]
        if GLOB_USES_SYSTEM_SEPARATOR
        else []
    ),
    EnvironmentPerturbation(
        "per_thread_output",
        "writes a file for each thread",
        "Read the files with a glob.",
        lambda script: [["SET threads = 4"]],
    ),
    EnvironmentPerturbation(
        "(pragma_)?(platform|user_agent|version|database_size)"
        "|duckdb_(memory|extensions|settings)|current_setting",
        "describes this machine or this build of DuckDB",
        "Leave the column out, mask it, or SET the setting first.",
        _mock_functions(
            {"version()": "SELECT 'v0.0.0'"}
            | _override_column("pragma_platform", "platform", "'another_platform'")
            | _override_column("pragma_user_agent", "user_agent", "'another agent'")
            | _override_column("pragma_version", "library_version", "'v0.0.0'")
            | _override_column("pragma_database_size", "memory_usage", "'another size'")
            | _override_column("duckdb_memory", "memory_usage_bytes", "memory_usage_bytes + 4096")
            | _override_column("duckdb_extensions", "installed", "loaded OR NOT installed"),
            "SET threads = 4",
            "SET memory_limit = '24680MB'",
        ),
    ),
    EnvironmentPerturbation(
        r"duckdb_(?!memory|extensions|settings|logs)\w+|pg_\w+",
        "gives oids, which depend on all that DuckDB has created before, and on its build",
        "Leave out the columns whose names end in oid, or mask them.",
        lambda script: [REPLACE_CATALOG_SQL.split(";")],
    ),
)
