"""Describe the constraints on an exercise's data."""

from collections.abc import Iterator, Sequence

from fileslab.grading.grade import ExerciseSpec
from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind, Origin

_INTRODUCTION = (
    "An answer is tried on made-up rows. It may rely on all that is declared, a rule or inferred."
    " If it relies on what is only assumed, it is {}."
)
_MAX_LISTED_VALUES = 8
_ORIGIN_TITLES = {
    Origin.RULE: "Rules of the course's author",
    Origin.DECLARED: "{}: declared",
    Origin.INFERRED: "{}: inferred from the data",
    Origin.ASSUMED: "{}: assumed",
}
_TEMPLATES = {
    ConstraintKind.DESCRIBED: "{values[0]}",
    ConstraintKind.SAME_PART: "Every {columns[0]} has the same {values[0]}.",
    ConstraintKind.MATCHING_ROWS: "Some row always matches: no filter, group or divisor is empty.",
    ConstraintKind.VALUES_FIT: "Every value fits the type that it is converted to.",
    ConstraintKind.WHOLE_TABLE: "It has exactly the rows that it has now.",
    ConstraintKind.NOT_EMPTY: "It is never empty.",
    ConstraintKind.HAS_CHILDREN: "Every row has at least one in {columns[0]}.",
    ConstraintKind.LIST_LENGTH: "{columns[0]} has from {values[0]} to {values[1]} items.",
    ConstraintKind.REQUIRED_VALUE: "Some row has {columns[0]} = {values[0]}.",
    ConstraintKind.TEXT_PATTERN: "{columns[0]} is written like the real values,"
    " such as {values[0]}.",
    ConstraintKind.REAL_MAPPING: "Each {columns[1]} has one {columns[0]}, as in the real data.",
    ConstraintKind.SORTED_LIST: "Each list is sorted by {columns[0]}.",
    ConstraintKind.ACYCLIC: "Following {columns[0]} to {columns[1]} never leads in a circle.",
    ConstraintKind.INEQUALITY: "{columns[0]} {values[0]} {columns[1]}",
    ConstraintKind.ROLE_ORDER: "In a pair of rows, {columns[0]} is less"
    " where {columns[1]} is {values[0]} than for {values[1]}.",
    ConstraintKind.RANGE_COVERAGE: "Each {columns[0]} lies in a period"
    " from {columns[1]} to {columns[2]}.",
}
_COMBINED_TEMPLATES = {
    ConstraintKind.NOT_NULL: ("Never NULL: {}.", ", "),
    ConstraintKind.UNCHANGED: ("Each row keeps its present {}.", ", "),
    ConstraintKind.EXCLUDED_COMBINATIONS: (
        "Values are paired only as in the real data, for {}.",
        "; ",
    ),
}


def get_introduction(spec: ExerciseSpec) -> str:
    if not spec.constraints:
        return "This exercise's data has no rules."
    return _INTRODUCTION.format("refused" if spec.is_strict else "solved, but fragile")


def describe_by_origin(constraints: Sequence[ConstraintInfo]) -> dict[str, list[str]]:
    """Return the descriptions of `constraints`, under a title for each source and origin."""
    groups = {
        title.format(source): [
            item for item in constraints if (item.source, item.origin) == (source, origin)
        ]
        for source in dict.fromkeys(constraint.source for constraint in constraints)
        for origin, title in _ORIGIN_TITLES.items()
        if bool(source) != (origin == Origin.RULE)
    }
    descriptions = {
        title: [*dict.fromkeys(_iter_descriptions(items))] for title, items in groups.items()
    }
    return {title: sentences for title, sentences in descriptions.items() if sentences}


def describe_assumptions(assumptions: Sequence[ConstraintInfo]) -> str:
    """Return a sentence on the first of `assumptions`, which a counterexample violates."""
    first = assumptions[0]
    same_kind = [
        item for item in assumptions if (item.source, item.kind) == (first.source, first.kind)
    ]
    scope = f" in {first.source}" if first.source else ""
    description = next(_iter_descriptions(same_kind), "")
    return f"It assumes this{scope}, which nothing guarantees: {description}"


def _iter_descriptions(constraints: Sequence[ConstraintInfo]) -> Iterator[str]:
    for constraint in sorted(constraints, key=lambda constraint: constraint.kind.value):
        if constraint.kind in _COMBINED_TEMPLATES:
            column_groups = (
                " with ".join(other.columns)
                for other in constraints
                if other.kind == constraint.kind
            )
            template, separator = _COMBINED_TEMPLATES[constraint.kind]
            yield template.format(separator.join(dict.fromkeys(column_groups)))
        # The reference from a list's items to their parent row is implicit, so it is omitted.
        elif constraint.columns or constraint.kind != ConstraintKind.FOREIGN_KEY:
            yield _describe_constraint(constraint)


def _describe_constraint(constraint: ConstraintInfo) -> str:
    columns, values = constraint.columns, constraint.values
    match constraint.kind:
        case ConstraintKind.WHOLE_ENTITY if values:
            return f"Each {values[0]} list has all the items of a real one."
        case ConstraintKind.WHOLE_ENTITY:
            return f"Each {columns[0]} has all the rows of a real one."
        case ConstraintKind.FIXED_INTERVALS:
            times = " and ".join(columns[1:])
            return (
                f"For each {columns[0]}, the intervals between the values of {times} are real ones."
            )
        case ConstraintKind.UNIQUE:
            subject = f"items in one {values[0]} list" if values else "rows"
            return f"No two {subject} have the same {' and '.join(columns)}."
        case ConstraintKind.FOREIGN_KEY:
            key_length = len(columns) // 2
            child_key, parent_key = columns[:key_length], columns[key_length:]
            return f"Each {', '.join(child_key)} is found in {', '.join(parent_key)}."
        case ConstraintKind.ONE_OF if len(values) > _MAX_LISTED_VALUES:
            return f"{columns[0]} is one of {len(values):,} known values."
        case ConstraintKind.ONE_OF:
            prefix = "one of: " if len(values) > 1 else ""
            return f"{columns[0]} is {prefix}{', '.join(values)}."
        case ConstraintKind.BETWEEN:
            return f"{columns[0]} is {'from' if values[1:] else 'at least'} {' to '.join(values)}."
        case ConstraintKind.CONSECUTIVE:
            start = f" from {values[0]}" if values else ""
            return f"{columns[0]} runs{start} without a gap{' for each '.join(['', *columns[1:]])}."
        case ConstraintKind.FORMULA:
            return f"{columns[0]} = {values[0].format(*columns[1:])}"
        case ConstraintKind.AGGREGATE:
            return f"{columns[0]} = {values[0]}({values[1] or '*'}) of its rows in {columns[1]}"
        case ConstraintKind.GROUP_COMPOSITION:
            group = " and ".join(columns[1:])
            return f"The rows of one {group} have the same values of {columns[0]} as a real one's."
        case ConstraintKind.DISJOINT_RANGES:
            scope = f" for one {' and '.join(columns[2:])}" if columns[2:] else ""
            return f"The periods from {columns[0]} to {columns[1]} do not overlap{scope}."
        case ConstraintKind.FUNCTIONAL_DEPENDENCY:
            return f"Rows with the same {' and '.join(columns[1:])} have the same {columns[0]}."
    return _TEMPLATES[constraint.kind].format(columns=columns, values=values)
