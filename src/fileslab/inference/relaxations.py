"""Relaxes constraints: a case that the solution handles may occur, even if no real row has it."""

import re
from collections.abc import Iterable, Sequence, Set
from functools import cached_property

from fileslab.inference.query_features import QueryFeatures, includes_column, normalize_table_name
from fileslab.inference.relations import Column, ForeignKey, Relation
from fileslab.sql import ast, ordering
from fileslab.sql.lineage import Derivation, SourceColumn

type _ColumnSet = list[SourceColumn]

_FILE_PATH = re.compile(r"/|\.[a-z]+$")
_CASE_INSENSITIVE_FUNCTIONS = ("lower", "upper", "lcase", "ucase", "~~*", "!~~*")
_MATCHING_FUNCTIONS = (
    *_CASE_INSENSITIVE_FUNCTIONS,
    *("~~", "!~~", "contains", "starts_with", "ends_with", "regexp_matches", "regexp_full_match"),
    *("trim", "length", "len"),
)
_CALCULATING_FUNCTIONS = ("+", "-", "*", "/", "//", "sum", "avg", "mean", "median", "min", "max")
_POSITIONAL_FUNCTIONS = ("lag", "lead", "row_number")
_OFFSET_FUNCTIONS = ("+", "-", "%", "date_diff", "datediff", "date_sub", "date_add")


class ConstraintRelaxations(QueryFeatures):
    """The features of a solution, and of the set-up statements that derive its inputs."""

    @cached_property
    def defines_result_for_no_rows(self) -> bool:
        """Whether the solution explicitly specifies the result for empty input."""
        coalesces = (node for node in self._null_checks if node.type == "OPERATOR_COALESCE")
        return any(coalesces) or bool(self._outer_joins)

    @cached_property
    def may_produce_null(self) -> bool:
        """Whether the solution explicitly produces NULL, or joins so that it can."""
        nulls = (node for node in self.find_nodes(ast.Constant) if node.is_null)
        return any(nulls) or bool(self.find_calls("nullif", "lag", "lead") or self._outer_joins)

    # Duplicate values

    def is_deduplicated(self, key: Sequence[Column], id_columns: Set[Column]) -> bool:
        """Return whether a DISTINCT applies to `key`, and to no other of `id_columns`."""
        return _covers_key(self._distinct_sets, key, id_columns)

    def is_grouping_set(self, key: Sequence[Column], id_columns: Set[Column]) -> bool:
        """Return whether rows are grouped by `key`, and by no other of `id_columns`."""
        return _covers_key(self._grouping_sets, key, id_columns)

    def is_counted_distinct(self, key: Sequence[Column]) -> bool:
        """Return whether a DISTINCT applies to a part of the composite `key`."""
        return any(_covers_key(self._distinct_sets, [item], set()) for item in key if key[1:])

    def breaks_ties(self, key: Sequence[Column]) -> bool:
        """Return whether a ranking function, or a further sort key, handles ties in `key`."""
        others = [column for column in key[0].relation.columns if column not in key]
        return any(
            _covers_key([leading], key, set())
            and (following is None or any(includes_column(following, item) for item in others))
            for leading, following in self._tie_breakers
        )

    def handles_ties(self, column: Column) -> bool:
        return self.breaks_ties([column]) or self.is_minimum_or_maximum(column)

    def is_minimum_or_maximum(self, column: Column) -> bool:
        """Return whether the minimum or maximum of `column` is an intermediate value."""
        outputs = [
            item for select in self.find_nodes(ast.Select)[-1:] for item in select.select_list
        ]
        calls = (call for call in self.find_calls("min", "max") if call not in outputs)
        return includes_column(self.find_columns(calls, Derivation.COMPUTED), column)

    def is_grouped_by(self, column: Column) -> bool:
        return any(includes_column(columns, column) for columns in self._grouping_sets)

    def is_sorted_by(self, column: Column) -> bool:
        keys = (key for _, sort_keys in self._sorts for key in sort_keys)
        sorted_columns = self.find_columns(keys, Derivation.COMPUTED)
        return includes_column(sorted_columns, column) or self._is_passed_to(("min", "max"), column)

    def is_used_as_key(self, column: Column) -> bool:
        """Return whether an equality, a grouping or a last sort key uses `column` as a key."""
        last_keys = self._find_identical_columns(keys[-1] for _, keys in self._sorts if keys)
        return (
            self.has_equality_tests(column)
            or self.is_joined(column)
            or any(
                not is_range and items[1:] and includes_column(items, column)
                for is_range, items in self._comparisons
            )
            or includes_column(last_keys, column)
            or self.is_grouping_set([column], set(column.relation.columns[:1]))
        )

    @cached_property
    def _grouping_sets(self) -> list[_ColumnSet]:
        key_sets = [window.partitions for window in self.find_nodes(ast.Window)]
        key_sets += map(_get_group_keys, filter(ordering.is_grouped, self.find_nodes(ast.Select)))
        return list(map(self._expand_columns, key_sets))

    @cached_property
    def _distinct_sets(self) -> list[_ColumnSet]:
        key_sets = []
        for select in self.find_nodes(ast.Select):
            keys = _get_group_keys(select)
            if distinct := select.get_modifier(ast.Distinct):
                key_sets.append(distinct.distinct_on_targets or keys)
            calls = ast.find_all([select.select_list, select.having], ast.Call)
            group_keys = keys if ordering.is_grouped(select) else []
            key_sets += [[*group_keys, *call.operands] for call in calls if call.distinct]
        return list(map(self._expand_columns, key_sets))

    @cached_property
    def _sorts(self) -> list[tuple[list[ast.Expression], list[ast.Expression]]]:
        """The partition keys and the sort keys of each ORDER BY."""
        windows, calls = self.find_nodes(ast.Window), self.find_nodes(ast.Function)
        sorts = [(window.partitions, _get_expressions(window.orders)) for window in windows]
        sorts += [([], _get_expressions(call.order_bys.orders)) for call in calls]
        return sorts + [
            ([], [_resolve_position(select, key) for key in ordering.get_sort_keys(select)])
            for select in self.find_nodes(ast.Select)
        ]

    @cached_property
    def _tie_breakers(self) -> list[tuple[_ColumnSet, _ColumnSet | None]]:
        """The columns of some leading sort keys, and of the next one. A rank needs no next one."""
        find_identical = self._find_identical_columns
        ranks = (call for call in self.find_nodes(ast.Window) if "rank" in call.name)
        return [
            *(
                (find_identical([*rank.partitions, *_get_expressions(rank.orders)]), None)
                for rank in ranks
            ),
            *(
                (find_identical([*partitions, *keys[:index]]), self.find_columns([keys[index]]))
                for partitions, keys in self._sorts
                for index in range(1, len(keys))
            ),
        ]

    @cached_property
    def _null_checks(self) -> list[ast.Operator]:
        types = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_COALESCE")
        return [node for node in self.find_nodes(ast.Operator) if node.type in types]

    def _find_identical_columns(self, expressions: Iterable[ast.Expression]) -> _ColumnSet:
        return self.find_columns(expressions, Derivation.IDENTITY)

    def _expand_columns(self, expressions: Iterable[ast.Expression]) -> _ColumnSet:
        """Return the columns that `expressions` are, and those that are joined to them."""
        columns = self._find_identical_columns(expressions)
        return columns + [item for pair in self.join_pairs if {*pair} & {*columns} for item in pair]

    # Unmatched rows and NULLs

    def may_lack_children(self, foreign_key: ForeignKey) -> bool:
        """Return whether an outer join handles a parent row of `foreign_key` without children."""
        if foreign_key.is_list:
            columns = ast.find_all(self._nullable_sides, ast.ColumnRef)
            return any(foreign_key.child_relation.path[-1] in item.column_names for item in columns)
        anti_joins = (join for join in self.find_nodes(ast.Join) if join.join_type == "ANTI")
        trees = [*self._nullable_sides, *(join.right for join in anti_joins)]
        return self._may_read(trees, foreign_key.child_relation)

    def tests_existence(self, relation: Relation) -> bool:
        """Return whether IN, EXISTS, EXCEPT or a correlated subquery reads `relation`."""
        trees: list[ast.Tree] = [
            node.query
            for node in self.find_nodes(ast.Subquery)
            if node.subquery_type != "SCALAR" or ordering.has_column_comparison(node.query)
        ]
        trees += [join.right for join in self.find_nodes(ast.Join) if join.join_type == "SEMI"]
        operations = self.find_nodes(ast.SetOperation)
        trees += [node.children for node in operations if node.setop_type == "EXCEPT"]
        return self._may_read(trees, relation)

    def may_lack_parent(self, foreign_key: ForeignKey) -> bool:
        """Return whether the solution handles a child row of `foreign_key` without a parent.

        If the child is on a nullable side too, that alone explains the parent's outer join.
        """
        has_full_join = any(join.join_type == "FULL" for join in self._outer_joins)
        return self._may_read(self._nullable_sides, foreign_key.parent_relation) and (
            has_full_join or not self._may_read(self._nullable_sides, foreign_key.child_relation)
        )

    def may_be_null(self, column: Column) -> bool:
        """Return whether the solution handles NULL in `column`.

        With an outer join, a NULL check is assumed to detect unmatched rows instead.
        """
        return not self._outer_joins and self.is_null_checked(column)

    def is_null_checked(self, column: Column) -> bool:
        operands = (check.children[0] for check in self._null_checks)
        return includes_column(self._find_identical_columns(operands), column)

    @cached_property
    def _outer_joins(self) -> list[ast.Join]:
        joins = self.find_nodes(ast.Join)
        return [join for join in joins if join.join_type in ("LEFT", "RIGHT", "FULL")]

    @cached_property
    def _nullable_sides(self) -> list[ast.TableRef]:
        """The operands of outer joins that are padded with NULL when there is no match."""
        left_sides = [join.left for join in self._outer_joins if join.join_type != "LEFT"]
        return left_sides + [join.right for join in self._outer_joins if join.join_type != "RIGHT"]

    def _may_read(self, root: ast.Tree, relation: Relation) -> bool:
        """Return whether the tree `root` may read `relation`, also through CTEs and views."""
        ctes = (cte for query in self.find_nodes(ast.Query) for cte in query.cte_map.map)
        queries = self._views | {cte.key.lower(): cte.value.query_node for cte in ctes}
        names, pending = set[str](), [root]
        while pending:
            tree = pending.pop()
            texts = (literal.text.lower() for literal in ast.find_all(tree, ast.Literal))
            tables = (table.table_name.lower() for table in ast.find_all(tree, ast.BaseTable))
            new_names = {*tables, *filter(_FILE_PATH.search, texts)} - names
            names |= new_names
            pending += map(queries.get, new_names)
        return bool(names & {normalize_table_name(relation.source), relation.source.lower()})

    # Values

    @cached_property
    def _comparisons(self) -> list[tuple[bool, _ColumnSet]]:
        """For each comparison: whether it tests an order, and its columns. BETWEEN gives two."""
        ranges = self.find_nodes(ast.Between)
        pairs = [(True, node.input, bound) for node in ranges for bound in (node.lower, node.upper)]
        comparisons = self.find_nodes(ast.Comparison)
        pairs += [("THAN" in node.type, node.left, node.right) for node in comparisons]
        return [
            (is_range, self.find_columns(operands, Derivation.COMPUTED))
            for is_range, *operands in pairs
        ]

    def is_range_tested(self, column: Column) -> bool:
        """Return whether <, >, <=, >= or BETWEEN involves `column`."""
        tested = (columns for is_range, columns in self._comparisons if is_range)
        return any(includes_column(columns, column) for columns in tested) or (
            column.name in self.unparsed_words
        )

    def is_calculated(self, column: Column) -> bool:
        return self.is_range_tested(column) or self._is_passed_to(_CALCULATING_FUNCTIONS, column)

    def are_compared(self, left: Column, right: Column) -> bool:
        """Return whether one comparison in the solution involves both `left` and `right`."""
        return any(
            includes_column(columns, left) and includes_column(columns, right)
            for _, columns in self._comparisons
        )

    def has_equality_tests(self, *columns: Column) -> bool:
        """Return whether the solution tests each of `columns` for equality with a constant."""
        return all(
            any(predicate.is_equality_test for predicate in self.get_predicates(column))
            for column in columns
        )

    def matches_text(self, column: Column) -> bool:
        """Return whether the solution normalizes `column`, or tests its pattern or length."""
        operands = (
            item for call in self.find_calls(*_MATCHING_FUNCTIONS) for item in call.operands
        )
        return includes_column(self._find_identical_columns(operands), column)

    def _is_passed_to(self, functions: Sequence[str], column: Column) -> bool:
        return includes_column(
            self.find_columns(self.find_calls(*functions), Derivation.COMPUTED), column
        )

    def get_text_variants(self, column: Column, text: str) -> list[str]:
        """Return the case and padding variants of `text` that the solution handles in `column`."""
        variants = []
        if self._is_passed_to(_CASE_INSENSITIVE_FUNCTIONS, column):
            variants += [text.lower(), text.upper(), text.title()]
        if self._is_passed_to(("trim",), column):
            variants += [f" {text}", f"{text} "]
        return variants

    def requires_consecutive_values(self, column: Column, *, is_id: bool) -> bool:
        """Return whether the solution assumes that `column` has no gaps.

        It does if it treats the next row as the next value, or the next ID as the next row.
        """
        windows = (
            window
            for window in self.find_nodes(ast.Window)
            if window.function_name in _POSITIONAL_FUNCTIONS or "ROWS" in window.start
        )
        sort_keys = (key for window in windows for key in _get_expressions(window.orders))
        by_position = includes_column(self.find_columns(sort_keys), column)
        operands = (item for call in self.find_calls(*_OFFSET_FUNCTIONS) for item in call.operands)
        by_value = includes_column(self.find_columns(operands, Derivation.CAST), column)
        return by_position != by_value and (by_position or is_id)


def _covers_key(sets: Iterable[_ColumnSet], key: Sequence[Column], excluded: Set[Column]) -> bool:
    """Return whether one of `sets` has all of `key`, and no other column that is `excluded`."""
    others = [item for item in key[0].relation.columns if item in excluded and item not in key]
    return any(
        all(includes_column(columns, column) for column in key if column.path)
        and not any(includes_column(columns, column) for column in others)
        for columns in sets
    )


def _get_expressions(sort_keys: Sequence[ast.SortKey]) -> list[ast.Expression]:
    return [key.expression for key in sort_keys]


def _get_group_keys(select: ast.Select) -> list[ast.Expression]:
    return [_resolve_position(select, key) for key in ordering.get_group_keys(select, frozenset())]


def _resolve_position(select: ast.Select, key: ast.Expression) -> ast.Expression:
    """Return the output of `select` at the position `key`, or else `key` itself."""
    position = ast.get_integer(key) or 0
    return select.select_list[position - 1] if 0 < position <= len(select.select_list) else key
