"""Generate and cache the small database instances on which an exercise's answers are tested."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache, partial

from fileslab.core.models import EXTENDED_ROW_LIMIT, Statement, Table
from fileslab.engine import catalog
from fileslab.engine.versions import build_set_sequence_sql
from fileslab.execution.database import Database
from fileslab.generation.batch_evaluator import BatchEvaluator
from fileslab.generation.data_sources import DataSource, SetupLineage
from fileslab.generation.instance_database import InstanceDatabase
from fileslab.generation.plan import GenerationPlan, build_generation_plan, has_duplicate_roots
from fileslab.generation.sampling import Strategy
from fileslab.generation.source_data import SourceData, read_source_data
from fileslab.grading.counterexample_inputs import build_input, has_long_documents
from fileslab.grading.course_datasets import CourseDatasets
from fileslab.grading.grade import Answer, CounterexampleInput
from fileslab.grading.oracle import ResultOracle
from fileslab.grading.suite import BatchSize, InstanceBatch
from fileslab.inference.data_model import DataModel
from fileslab.inference.instance import Instance
from fileslab.inference.query_features import QueryFeatures, normalize_table_name
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.sql.compatibility import DUCKDB_VERSION
from fileslab.sql.statement_info import Effect, describe_statement

_BATCH_SIZES = {"first": BatchSize(50, 0), "rest": BatchSize(70, 350), "own": BatchSize(25, 45)}
_DIRECT_BATCH_SIZES = {"first": BatchSize(30, 0), "rest": BatchSize(0, 24), "own": BatchSize(6, 6)}
"""For loading instances one by one, at cost 1."""
_MAX_SOURCES = 40
_SEQUENCES_QUERY = """SELECT database_name, schema_name, sequence_name, last_value,
    (last_value - start_value) // increment_by
    FROM duckdb_sequences() WHERE last_value IS NOT NULL"""


class SearchError(Exception):
    """No instance can be generated. The message gives the reason."""


class InstancePoolCache:
    """One pool per set of tables and files, since an answer may read others than the solution."""

    def __init__(self, datasets: CourseDatasets) -> None:
        self.datasets, self._pools = datasets, dict[object, InstancePool]()

    @cached_property
    def lineage(self) -> SetupLineage:
        datasets = self.datasets
        inputs = DatasetVariant.VISIBLE.get_inputs(
            datasets.executor.course, datasets.exercise.setup
        )
        paths = [path for path, (_, signature) in inputs.items() if signature]
        with datasets.open_database(DatasetVariant.VISIBLE) as database:
            tables, views = (
                catalog.get_stored_tables(database.session),
                catalog.get_views(database.session),
            )
        return SetupLineage(
            datasets.databases.get_setup_steps(datasets.exercise), paths, tables, views
        )

    def get_pool(self, answer: Answer = ()) -> InstancePool:
        """Return the pool for the sources that the solution and `answer` read.

        Raise `SearchError` if no instances can be generated for them.
        """
        lineage, rules, codes = (
            self.lineage,
            self.datasets.exercise.rules,
            self.datasets.exercise.solution.sql_texts,
        )
        solution_sources = lineage.find_sources(codes)
        all_sources = lineage.find_sources([*codes, *(statement.code for statement in answer)])
        plan = build_generation_plan(lineage, all_sources if solution_sources else [], rules)
        if len(plan.roots) > _MAX_SOURCES:
            raise SearchError(f"it reads over {_MAX_SOURCES} tables and files")
        solution_plan = build_generation_plan(lineage, solution_sources, rules)
        if has_duplicate_roots(plan, solution_plan):
            raise SearchError("it reads a file where the solution reads a table, or the reverse")
        # Only the answer's joins show how its further tables are related to the solution's.
        join_codes = [item.code for item in answer] if plan.roots != solution_plan.roots else []
        schema = _get_table_columns(plan.roots)
        key = plan, frozenset(map(frozenset, QueryFeatures(join_codes, schema).join_pairs))
        if key not in self._pools:
            self._pools[key] = InstancePool(self.datasets, lineage, plan, join_codes)
        return self._pools[key]


class InstancePool:
    """The generated instances for one `plan`, and the database that loads them."""

    def __init__(
        self,
        datasets: CourseDatasets,
        lineage: SetupLineage,
        plan: GenerationPlan,
        join_codes: Sequence[str],
    ) -> None:
        """The joins in `join_codes` are evidence of foreign keys, as are the solution's."""
        self.datasets, self.plan, self._lineage = datasets, plan, lineage
        sql_texts = datasets.exercise.full_script.sql_texts
        with datasets.open_database(DatasetVariant.VISIBLE) as database:
            session, visible_data = database.session, _read_sources(database, plan.roots, sql_texts)
            self._file_types = {
                source: session.get_column_types(source.query)
                for source in plan.sources
                if source.files
            }
            sequences = session.fetch_all(_SEQUENCES_QUERY)
        if not any(data.documents for data in visible_data.values()):
            raise SearchError("the solution reads no table, and no CSV, JSON or Parquet file")
        variants = [visible_data]
        if datasets.has_variant(DatasetVariant.GRADING):
            with datasets.open_database(DatasetVariant.GRADING) as database:
                variants.append(
                    visible_data | _read_sources(database, list(visible_data), sql_texts)
                )
        self._table_columns = _get_table_columns(visible_data)
        codes = self._list_codes(())
        self.relaxations = ConstraintRelaxations(codes, self._table_columns)
        documents = {
            item.name: [data[item].documents for data in variants] for item in visible_data
        }
        self.model = DataModel(
            documents,
            {source.name: source.table.constraints for source in visible_data if source.table},
            self.relaxations,
            QueryFeatures([*codes, *join_codes], self._table_columns)
            if join_codes
            else self.relaxations,
        )
        foreign_keys = [
            (key.child_columns, key.parent_columns) for key in self.model.keys.foreign_keys
        ]
        definitions = [source.table.definitions for source in visible_data if source.table]
        self._content_key = repr(
            (
                documents,
                definitions,
                foreign_keys,
                datasets.exercise.grading_key,
                DUCKDB_VERSION,
            )
        )
        sequence_resets = [
            build_set_sequence_sql(catalog.quote_names(path), last_value, step_count)
            for *path, last_value, step_count in sequences
        ]
        self.instance_database = InstanceDatabase(
            datasets.executor,
            datasets.exercise.full_script,
            lineage,
            plan,
            visible_data,
            self.model,
            sequence_resets,
        )
        self.evaluator = BatchEvaluator(self.instance_database)
        self._batches: dict[tuple[str, Strategy], InstanceBatch] = {}
        self.get_oracle = lru_cache(maxsize=128)(self.create_oracle)
        self._get_features = lru_cache(maxsize=8)(
            partial(ConstraintRelaxations, schema=self._table_columns)
        )

    @cached_property
    def supports_batch_evaluation(self) -> bool:
        solution = self.datasets.exercise.solution
        return not solution.verify and self.evaluator.can_run(solution.code)

    def iter_batches(self, answer: Answer = ()) -> Iterator[InstanceBatch]:
        """Yield the batches for batch evaluation of `answer`."""
        return self._iter_batches(answer, _BATCH_SIZES, Strategy.STEPWISE, 1)

    def iter_direct_batches(self, answer: Answer = ()) -> Iterator[InstanceBatch]:
        """Yield fewer and larger instances, on which `answer` is run one by one."""
        cost = self.estimate_run_cost([self.datasets.exercise.solution])
        return self._iter_batches(answer, _DIRECT_BATCH_SIZES, Strategy.DENSE, cost)

    def estimate_run_cost(self, answer: Answer) -> int:
        """Return the cost of running `answer` on one instance, where a query on tables costs 1."""
        effects = [effect for item in answer if (effect := describe_statement(item.code).effect)]
        needs_rebuild = effects[1:] or max(effects, default=0) > Effect.DATA
        has_files = any(source.files for source in self.plan.sources)
        return (
            1
            + bool(needs_rebuild or self.datasets.exercise.full_script.reads_request_log)
            + has_files
        )

    def _iter_batches(
        self, answer: Answer, sizes: Mapping[str, BatchSize], strategy: Strategy, cost: int
    ) -> Iterator[InstanceBatch]:
        """Yield the batches that all answers share, then one for any new features of `answer`."""
        for name, size in sizes.items():
            is_answer_specific = name == "own"
            features = self.extract_features(answer) if is_answer_specific else self.relaxations
            if is_answer_specific and not self._is_novel(features):
                return
            if is_answer_specific or (name, strategy) not in self._batches:
                self._batches[name, strategy] = InstanceBatch(
                    f"{name}_{strategy.name}",
                    BatchSize(size.conservative // cost, size.speculative // cost),
                    strategy,
                    self.model,
                    features,
                    self._filter_by_rules,
                    None if is_answer_specific else self._content_key,
                )
            yield self._batches[name, strategy]

    def _is_novel(self, features: QueryFeatures) -> bool:
        """Return whether `features` have a constant or a column that the solution lacks."""
        constants = {*map(str, features.numbers), *(item.constant for item in features.predicates)}
        columns = (
            item for relation in self.model.real_instances[0].rows for item in relation.columns
        )
        has_new_column = any(
            features.reads(item) > self.relaxations.reads(item) for item in columns
        )
        return has_new_column or bool(constants - {"0", "1", "2", *self.relaxations.constants})

    def _filter_by_rules(self, instances: list[Instance]) -> list[Instance]:
        """Return those of `instances` on which a batch shows no violation of a rule."""
        violations = [
            self.evaluator.compute_fingerprints("rules", instances, rule.code, [])
            for rule in (self.plan.rules if instances else ())
        ]
        indexes = list(range(len(instances)))
        for rows in filter(None, violations):
            indexes = [index for index in indexes if not rows[index]]
        return [instances[index] for index in indexes]

    @cached_property
    def dataset_subsets(self) -> list[Instance]:
        """The visible data, with one table or file cut to its odd rows, even rows or first row."""
        full_instance, subsets = self.model.real_instances[0], []
        for relation in list(self.model.root_relations.values())[:4]:
            for removed_rows in (slice(0, None, 2), slice(1, None, 2), slice(1, None)):
                subset = full_instance.copy()
                subset.remove_rows(
                    relation, set(full_instance.get_cells(relation.row_id)[removed_rows])
                )
                subsets += [subset] if self.model.speculative.repair_instance(subset) else []
        return subsets

    def extract_features(self, answer: Answer = ()) -> ConstraintRelaxations:
        """Return the features of the solution, `answer` and the definitions that they depend on."""
        return self._get_features(self._list_codes(answer))

    def _list_codes(self, answer: Answer) -> tuple[str, ...]:
        steps = self._lineage.steps
        codes = [self.datasets.exercise.solution.code, *(statement.code for statement in answer)]
        codes += [steps[source.step_indexes[0]].statement.code for source in self.plan.derived]
        return tuple(self._lineage.include_definitions(codes))

    def create_oracle(self, instance: Instance) -> ResultOracle:
        return ResultOracle(
            self.datasets.exercise.solution, lambda _: self.instance_database.use_instance(instance)
        )

    def is_plausible(self, instance: Instance, column_names: Set[str]) -> bool:
        """Return whether `instance` satisfies the author's rules and keeps the column types.

        Only the file columns in `column_names` must have the same types as in the visible data.
        """
        with self.instance_database.use_instance(instance) as database:
            for source, column_types in self._file_types.items():
                expected = {
                    name: column_type
                    for name, column_type in column_types.items()
                    if name.lower() in column_names
                }
                actual = database.session.get_column_types(source.query) if expected else {}
                if actual and any(
                    actual.get(name) != column_type for name, column_type in expected.items()
                ):
                    return False
            outputs = map(database.run, self.plan.rules)
            return all(isinstance(output, Table) and not output.rows for output in outputs)

    def iter_inputs(self, instance: Instance, answer: Answer) -> Iterator[CounterexampleInput]:
        """Yield the tables and files that the solution and `answer` read, or their origins."""
        solution = self.datasets.exercise.solution
        codes = self._lineage.include_definitions(
            [solution.code, *(statement.code for statement in answer)]
        )
        with self.instance_database.use_instance(instance) as database:
            outputs = {
                source: database.run(Statement(solution.location, source.query), EXTENDED_ROW_LIMIT)
                for source in self.plan.sources
            }
        tables = {source: output for source, output in outputs.items() if isinstance(output, Table)}
        sources = [source for source in self.plan.direct_sources if source in tables]
        for source in list(sources):
            # The display would truncate long documents, and their origin has the values as columns.
            if source in self.plan.derived and has_long_documents(tables[source]):
                codes.append(self._lineage.steps[source.step_indexes[0]].statement.code)
                sources.remove(source)
                sources += [
                    origin
                    for origin in source.dependencies
                    if origin in tables and origin not in sources
                ]
        for source in sources or tables:
            yield build_input(
                source, tables[source], instance, QueryFeatures(codes, self._table_columns)
            )


def _get_table_columns(sources: Iterable[DataSource]) -> dict[str, Sequence[str]]:
    return {normalize_table_name(item.name): item.table.columns for item in sources if item.table}


def _read_sources(
    database: Database, sources: Sequence[DataSource], codes: Sequence[str]
) -> dict[DataSource, SourceData]:
    return {
        source: data
        for source in sources
        if (data := read_source_data(database.session, source, codes))
    }
