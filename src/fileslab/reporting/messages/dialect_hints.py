"""Hints that give the DuckDB equivalent of syntax from other SQL dialects."""

_FORMAT_HINT = "To format a date, use strftime(day, '%Y-%m'); for a number, format('{:.2f}', x)."
_DATE_PARSE_HINT = "To read a date from text, use strptime(text, '%d/%m/%Y')."
_CURRENT_TIME_HINT = "The time is now(), and today is current_date."
_DATE_ADD_HINT = "Add an interval, as in day + INTERVAL 1 MONTH."
_SUBSTRING_HINT = "To find text in text, use strpos(text, part)."
_DATE_DIFF_HINT = (
    "For the time between two, use date_diff('day', first, last), with the unit in quotes."
)
_HINTS = {
    "top": "In place of TOP 5, end the query with LIMIT 5.",
    "rownum": "In place of ROWNUM, end the query with LIMIT 5, or use row_number() OVER (...).",
    "limit": "In place of LIMIT 10, 5, write LIMIT 5 OFFSET 10.",
    "[": 'Square brackets make a list. A name with spaces goes in double quotes: "Unit Price".',
    "`": 'A name goes in double quotes, not in backticks: "Unit Price".',
    '"': "Double quotes make a name. Text goes in single quotes: 'text'.",
    "+": "Join text with ||, as in first || ' ' || last.",
    "go": "Remove the line with GO. A semicolon ends a statement.",
    "minus": "MINUS is called EXCEPT.",
    "separator": "To join values, use string_agg(name, ', ' ORDER BY name).",
    "apply": "In place of CROSS APPLY, write a comma and LATERAL (...).",
    "connect": "In place of CONNECT BY, use WITH RECURSIVE.",
    "convert": "To change a type, use CAST(x AS INTEGER) or x::INTEGER.",
    "iif": "IIF is called if(condition, a, b).",
    "dateadd": _DATE_ADD_HINT,
    "add_months": _DATE_ADD_HINT,
    **dict.fromkeys(("to_char", "date_format", "to_varchar"), _FORMAT_HINT),
    **dict.fromkeys(("to_date", "str_to_date"), _DATE_PARSE_HINT),
    **dict.fromkeys(
        ("getdate", "sysdate", "sysdatetime", "curdate", "getutcdate"), _CURRENT_TIME_HINT
    ),
    **dict.fromkeys(("nvl", "nvl2", "isnull"), "To replace NULL, use coalesce(x, other)."),
    **dict.fromkeys(("charindex", "locate"), _SUBSTRING_HINT),
    **dict.fromkeys(("timestampdiff", "months_between"), _DATE_DIFF_HINT),
}


def get_dialect_hint(token: str) -> str:
    """Return the hint for `token`, a keyword, function or symbol of another dialect, or ""."""
    return f"That is another dialect's way. {_HINTS[token]}" if token in _HINTS else ""
