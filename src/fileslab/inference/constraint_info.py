"""Describes constraints on the data as plain values, for display to a learner."""

from dataclasses import dataclass
from enum import Enum, auto


class ConstraintKind(Enum):
    """In order of display. Of several violated assumptions, the first explains a counterexample."""

    DESCRIBED = auto()
    """Its only value is its description: a rule's sentence, or a declaration's SQL."""
    UNIQUE = auto()
    FOREIGN_KEY = auto()
    NOT_NULL = auto()
    ONE_OF = auto()
    BETWEEN = auto()
    TEXT_PATTERN = auto()
    SAME_PART = auto()
    CONSECUTIVE = auto()
    SORTED_LIST = auto()
    ACYCLIC = auto()
    INEQUALITY = auto()
    FORMULA = auto()
    AGGREGATE = auto()
    FUNCTIONAL_DEPENDENCY = auto()
    REAL_MAPPING = auto()
    EXCLUDED_COMBINATIONS = auto()
    GROUP_COMPOSITION = auto()
    ROLE_ORDER = auto()
    DISJOINT_RANGES = auto()
    RANGE_COVERAGE = auto()
    UNCHANGED = auto()
    FIXED_INTERVALS = auto()
    REQUIRED_VALUE = auto()
    HAS_CHILDREN = auto()
    LIST_LENGTH = auto()
    NOT_EMPTY = auto()
    WHOLE_ENTITY = auto()
    WHOLE_TABLE = auto()
    MATCHING_ROWS = auto()
    VALUES_FIT = auto()


class Origin(Enum):
    RULE = auto()
    DECLARED = auto()
    INFERRED = auto()
    ASSUMED = auto()
    """Inferred, and violated by speculative instances. Every instance satisfies the others."""


@dataclass(frozen=True)
class ConstraintInfo:
    kind: ConstraintKind
    source: str = ""
    """The table or file that the constraint applies to."""
    columns: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    origin: Origin = Origin.INFERRED
