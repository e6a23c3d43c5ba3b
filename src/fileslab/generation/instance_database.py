"""A DuckDB database and its files, in which unmodified queries run on a generated instance."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fileslab.core.filesystem import DIRECTORY_SIGNATURE
from fileslab.core.models import ExecutionError, Script
from fileslab.course.inputs import InputVisibility, collect_inputs
from fileslab.engine.catalog import quote_names
from fileslab.engine.session import Session
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.execution.workspace import Dataset
from fileslab.generation.data_sources import DataSource, SetupLineage, SetupStep
from fileslab.generation.plan import GenerationPlan
from fileslab.generation.source_data import SourceData
from fileslab.inference.data_model import DataModel
from fileslab.inference.instance import Instance
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import quote_identifier
from fileslab.sql.statement_info import describe_statement, reads_internals

# A recursive query may not terminate on generated rows.
_QUERY_TIMEOUT_SECONDS = 2
# Files are rewritten within one second, so cached contents would be stale.
_DISABLE_FILE_CACHE = "SET enable_external_file_cache = false"


class LoadError(Exception):
    """The rows of an instance violate a constraint, or a setup statement fails on them."""


class InstanceDatabase:
    """Has only the sources in the plan, so a query on others fails instead of giving wrong rows."""

    def __init__(
        self,
        executor: Executor,
        script: Script,
        lineage: SetupLineage,
        plan: GenerationPlan,
        source_data: Mapping[DataSource, SourceData],
        model: DataModel,
        post_setup_commands: Sequence[str],
    ) -> None:
        """A root of `plan` that is missing from `source_data` is a file, and is left unchanged."""
        self.lineage, self.plan = lineage, plan
        self.source_data, self.model = source_data, model
        unchanged_paths = {
            path for source in plan.roots if source not in source_data for path in source.files
        }
        inputs = {
            path: entry
            for path, entry in collect_inputs(
                executor.course, script, InputVisibility.ANSWER
            ).items()
            if entry[1] == DIRECTORY_SIGNATURE or path in unchanged_paths
        }
        # OIDs and statistics mean nothing here, so no statement needs a new DuckDB instance.
        statements = script.statements if script.reads_request_log else ()
        dataset = Dataset("small", inputs, script.working_directory)
        self.database = executor.create_database(replace(script, statements=statements), dataset)
        self._post_setup_commands = [*post_setup_commands, _DISABLE_FILE_CACHE]
        self._tables = [
            source for source in lineage.sources if source.table and source in plan.sources
        ]
        # A script that queries the catalog needs every table to exist.
        reads_catalog = reads_internals(script.sql_texts)
        empty_tables = [
            source
            for source in lineage.sources
            if source.table and source not in plan.sources and reads_catalog
        ]
        self._sources_by_step: dict[int, list[DataSource]] = {}
        for source in (source for source in [*plan.sources, *empty_tables] if source.step_indexes):
            self._sources_by_step.setdefault(source.step_indexes[0], []).append(source)
        self._steps = {
            index: step for index, step in enumerate(lineage.steps) if self._is_needed(index, step)
        }
        self._repeated_step_indexes = {
            index
            for index, step in self._steps.items()
            if index not in self._sources_by_step and self._reads_data(step)
        }
        self._session: Session | None = None
        self._instance: Instance | None = None
        self._is_loaded = False

    @contextmanager
    def use_instance(self, instance: Instance) -> Iterator[Database]:
        """Yield the database with `instance` loaded, and roll back all changes on exit."""
        self.load(instance)
        with self.database.rollback_scope():
            yield self.database

    def load(self, instance: Instance) -> None:
        """Load `instance` unless it is already loaded. Raise `LoadError` on failure."""
        session = self.database.session
        if session is not self._session or instance is not self._instance:
            is_new_session = session is not self._session
            self._session, self._instance = session, instance
            self._is_loaded = self._run_setup(session, instance, is_new_session)
        if not self._is_loaded:
            raise LoadError

    def _is_needed(self, index: int, step: SetupStep) -> bool:
        if step.attached or index in self._sources_by_step:
            return True
        return not step.writes_data and describe_statement(step.statement.code).kind not in (
            "TRANSACTION",
            "SELECT",
        )

    def _run_setup(self, session: Session, instance: Instance, is_new_session: bool) -> bool:
        """Run the setup steps in order on `instance`, and return whether all sources were written.

        Unless `is_new_session`, only the steps that depend on data are run.
        """
        if is_new_session:
            session.timeout_seconds = _QUERY_TIMEOUT_SECONDS
        else:
            self._clear_data(session)
        succeeded = True
        for source in (source for source in self.source_data if not source.step_indexes):
            succeeded &= self._write_source(session, source, instance)
        for index, step in self._steps.items():
            created_sources = self._sources_by_step.get(index, [])
            if step.attached and is_new_session:
                self._attach_in_memory(session, step)
            for source in created_sources:
                if source in self.plan.derived:
                    succeeded &= not isinstance(session.run(step.statement), ExecutionError)
                else:
                    succeeded &= self._write_source(session, source, instance)
            if step.attached and is_new_session:
                for path, sql in self.lineage.views.items():
                    if path[0] in step.attached:
                        _execute_in_database(session, path[0], sql)
            elif not (created_sources or step.attached) and (
                is_new_session or index in self._repeated_step_indexes
            ):
                session.run(step.statement)
        for command in self._post_setup_commands if is_new_session else ():
            session.try_execute(command)
        return succeeded

    def _reads_data(self, step: SetupStep) -> bool:
        """Return whether running `step` reads data. SET VARIABLE can; views and macros are lazy."""
        code = step.statement.code
        return not analyze_dependencies(code).is_lazy and bool(self.lineage.find_sources([code]))

    def _clear_data(self, session: Session) -> None:
        newest_first = sorted(self._tables, key=lambda source: source.step_indexes[:1])[::-1]
        names = (quote_names(source.table.path) for source in newest_first if source.table)
        session.try_execute(
            "".join(f"DROP TABLE IF EXISTS {name};" for name in names) or "SELECT 1"
        )
        if any(source.files for source in self.plan.derived):
            self.database.workspace.remove_new_files()

    def _attach_in_memory(self, session: Session, step: SetupStep) -> None:
        """Attach an in-memory database instead of each database file that `step` attaches."""
        for name in step.attached:
            session.run(
                replace(step.statement, code=f"ATTACH ':memory:' AS {quote_identifier(name)}")
            )
        for path in [*step.tables, *self.lineage.views]:
            if path[0] in step.attached:
                session.try_execute(f"CREATE SCHEMA IF NOT EXISTS {quote_names(path[:2])}")

    def _write_source(self, session: Session, source: DataSource, instance: Instance) -> bool:
        """Create `source` with its rows in `instance`. Return False on a constraint violation."""
        if table := source.table:
            parents = {
                other.table.path[2].lower()
                for other in self._tables
                if other.table and other is not source
            }
            _execute_in_database(
                session, table.path[0], table.build_ddl(parents if source in self._tables else ())
            )
        if source not in self.source_data:
            return True
        for path in source.files:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        documents = self.model.root_relations[source.name].build_documents(instance.rows)
        return self.source_data[source].write(session, documents) is not False


def _execute_in_database(session: Session, database: str, sql: str) -> None:
    """Execute `sql` in `database`. DuckDB's DDL for a table or a view omits the database name."""
    if database == "temp":
        session.try_execute(sql)
        return
    [(current_database, schema)] = session.fetch_all("SELECT current_database(), current_schema()")
    if (current_database, schema) == (database, "main"):
        session.try_execute(sql)
    else:
        session.try_execute(f"USE {quote_identifier(database)}.main; {sql}")
        session.try_execute(f"USE {quote_names((current_database, schema))}")
