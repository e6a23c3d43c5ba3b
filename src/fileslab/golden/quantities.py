"""Parse and mask the quantities in a text, such as `37,530` or `36.6 KiB`."""

import re
from collections.abc import Container
from itertools import count

_UNITS = {"bytes": 1, "byte": 1} | {
    f"{prefix}{binary}B": (1024 if binary else 1000) ** power
    for prefixes in ("kMGT", "KMGT")
    for power, prefix in enumerate(prefixes, 1)
    for binary in ("", "i")
}
QUANTITY_PATTERN = re.compile(
    rf"(\d+(?:,\d{{3}})*)(?:\.(\d+))?(e[-+]\d\d)?(?: ?({'|'.join(_UNITS)}))?"
)


def parse_quantities(text: str) -> list[tuple[float, float]]:
    """Return each quantity in `text` with the unit of its last digit, which rounding may change."""
    quantities = []
    for integer_part, fraction, exponent, unit in QUANTITY_PATTERN.findall(text):
        scale = _UNITS.get(unit, 1) * float(f"1{exponent}")
        value = float(f"{integer_part.replace(',', '')}.{fraction}")
        quantities.append((value * scale, scale * 10 ** -len(fraction)))
    return quantities


def mask_quantities(text: str, indexes: Container[int | None], placeholder: str) -> str:
    """Return `text` with `placeholder` substituted for the quantities at zero-based `indexes`."""
    counter = count()
    return QUANTITY_PATTERN.sub(
        lambda match: placeholder if next(counter) in indexes else match[0], text
    )
