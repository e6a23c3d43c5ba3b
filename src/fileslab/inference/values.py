"""Parses a column's cells as numbers, times or text, so that new values can be computed."""

import json
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

type Value = Any
"""An int or Decimal, a datetime, a str, or None."""

SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=seconds) for seconds in (1, 60, 3600, 86400))
_TIME_UNITS = (DAY, HOUR, MINUTE, SECOND, timedelta(milliseconds=1), timedelta(microseconds=1))
_EPOCH = datetime(2000, 1, 1)
_MIN_NUMBER_UNIT = Decimal("0.0001")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,24})(?:\.\d+)?(?:e[-+]?\d\d?)?")
_COMMA_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,24})(?:,\d+)?")
_THOUSANDS = re.compile(r"-?\d+(?:,\d{3})?")
_DATETIME = re.compile(
    r"[12]\d{3}-\d\d-\d\d(?:(?P<separator>[ T])\d\d:\d\d(?P<seconds>:\d\d)?(?:\.\d{1,6})?"
    r"(?P<zone>Z|[+-]\d\d(?::\d\d)?)?)?"
)
_TIME_OF_DAY = re.compile(r"\d\d:\d\d(?::\d\d)?")


@dataclass(frozen=True)
class ValueFormat:
    """Converts a column's JSON cells to values and back."""

    kind: Literal["number", "time", "text", "other"]
    parse: Callable[[Any], Value]
    serialize: Callable[[Value], Any]
    step_size: Any = None
    """The difference between consecutive numbers or times. For many numbers it is their GCD."""

    def round_to_step(self, value: Value) -> Value:
        """Return `value` rounded to the nearest multiple of `step_size`."""
        origin = _EPOCH if self.kind == "time" else 0
        return origin + round((value - origin) / self.step_size) * self.step_size

    def parse_constant(self, text: str) -> Value:
        """Return the value of the SQL constant `text`, or None if it is of another kind."""
        if self.kind in ("text", "other"):
            return text
        pattern = (
            _NUMBER if self.kind == "number" else _TIME_OF_DAY if self.is_time_of_day else _DATETIME
        )
        with suppress(ValueError):
            return self.round_to_step(self.parse(text)) if pattern.fullmatch(text) else None
        return None

    @property
    def is_time_of_day(self) -> bool:
        """Whether the values are times without a date."""
        return self.parse is _parse_time_of_day


def infer_format(cells: Sequence[Any]) -> ValueFormat:
    """Return the format of `cells`, which are non-null JSON values."""
    types = set(map(type, cells))
    if types and types <= {int, float} and all(_NUMBER.fullmatch(str(cell)) for cell in set(cells)):
        return _infer_number_format(
            cells, lambda value: value if isinstance(value, int) else float(value)
        )
    if types != {str}:
        return ValueFormat("other", json.dumps, json.loads)
    texts = list(dict.fromkeys(cells))
    if all(map(_NUMBER.fullmatch, texts)):
        return _infer_number_format(cells, lambda value: f"{Decimal(value):f}")
    if all(map(_COMMA_DECIMAL.fullmatch, texts)) and not all(map(_THOUSANDS.fullmatch, texts)):
        number_format = infer_format([cell.replace(",", ".") for cell in cells])
        return ValueFormat(
            number_format.kind,
            lambda text: number_format.parse(text.replace(",", ".")),
            lambda value: number_format.serialize(value).replace(".", ","),
            number_format.step_size,
        )
    with suppress(ValueError):
        if all(map(_DATETIME.fullmatch, texts)):
            return _infer_datetime_format(texts)
        if all(map(_TIME_OF_DAY.fullmatch, texts)):
            unit, length = _infer_time_unit(list(map(_parse_time_of_day, texts))), len(texts[0])
            return ValueFormat(
                "time", _parse_time_of_day, lambda value: f"{value:%H:%M:%S}"[:length], unit
            )
    return ValueFormat("text", str, str)


def parse_number(text: object) -> int | Decimal | None:
    if not _NUMBER.fullmatch(text := str(text)):
        return None
    return int(text) if text.lstrip("-").isdigit() else Decimal(text)


def _infer_number_format(cells: Sequence[Any], serialize: Callable[[Value], Any]) -> ValueFormat:
    values = [value for value in map(parse_number, set(cells)) if value is not None]
    scales = [-int(value.as_tuple().exponent) for value in values if isinstance(value, Decimal)]
    unit = max(Decimal(1).scaleb(-max(*scales, 0)), _MIN_NUMBER_UNIT) if scales else 1
    if len(cells) >= 100 and len(values) >= 10 and unit != _MIN_NUMBER_UNIT:
        # With this many values, a common divisor such as 0.25 or 50 is not a coincidence.
        unit *= math.gcd(*(int(value / unit) for value in values))
    return ValueFormat("number", parse_number, serialize, unit)


def _infer_datetime_format(texts: Sequence[str]) -> ValueFormat:
    """Return a format with the layout and time zone of the first of `texts`."""
    match, zone = _DATETIME.fullmatch(texts[0]), datetime.fromisoformat(texts[0]).tzinfo
    assert match

    def parse(text: str) -> datetime:
        time = datetime.fromisoformat(text)
        return (time.astimezone(zone) if zone and time.tzinfo else time).replace(tzinfo=None)

    def serialize(value: datetime) -> str:
        if not match["separator"]:
            return value.date().isoformat()
        precision = "auto" if match["seconds"] else "minutes"
        return value.isoformat(match["separator"], precision) + (match["zone"] or "")

    return ValueFormat("time", parse, serialize, _infer_time_unit(list(map(parse, texts))))


def _parse_time_of_day(text: str) -> datetime:
    return datetime.fromisoformat(f"{_EPOCH:%Y-%m-%d} {text}")


def _infer_time_unit(times: Sequence[datetime]) -> timedelta:
    return next(unit for unit in _TIME_UNITS if not any((time - _EPOCH) % unit for time in times))
