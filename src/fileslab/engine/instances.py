"""Create DuckDB instances, and cache them for reuse.

Starting an instance takes as long as running a small script. If a script has changed only tables,
files, common settings and its own connection, its instance is reset and reused for the next script.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from fileslab.core.models import SERVER_URL
from fileslab.engine import versions
from fileslab.engine.sandbox import DEFAULT_SPILL_DIRECTORY, build_sandbox_sql
from fileslab.engine.session import Session
from fileslab.sql.compatibility import SINGLE_THREAD_CONFIG

REPLACE_CATALOG_SQL = """ATTACH ':memory:' AS fileslab_spare; USE fileslab_spare; DETACH memory;
    ATTACH ':memory:' AS memory; USE memory; DETACH fileslab_spare"""


class InstanceCache:
    """Opens sessions, and caches one reset instance for each working directory."""

    def __init__(self, memory_mb: float) -> None:
        self._initial_settings = {
            "threads": "1",
            # The remaining 25% is for Python and for allocations that DuckDB does not track.
            "memory_limit": f"{int(memory_mb * 0.75)}MB",
            "timezone": "UTC",
            "calendar": "gregorian",
        }
        self._idle_instances: dict[Path, DuckDBPyConnection] = {}

    @contextmanager
    def open_new_session(
        self, root: Path, port: int | None, online: bool, spill_directory: str
    ) -> Iterator[Session]:
        """Yield a session on a new instance, which is sandboxed to `root` unless `online`.

        `port` is the loopback port that serves http://files.test/, if any.
        """
        with closing(self._create_instance(online, spill_directory)) as instance:
            http_filesystem = None
            if port:
                from fileslab.engine.http_filesystem import HttpFileSystem

                instance.register_filesystem(http_filesystem := HttpFileSystem(port))
            if not online:
                instance.execute(build_sandbox_sql(root, [SERVER_URL] if port else []))
            yield Session(instance, root, is_sandboxed=not online, http_filesystem=http_filesystem)

    @contextmanager
    def open_reusable_session(self, root: Path) -> Iterator[Session]:
        """Yield a session on a cached or new instance, which is sandboxed to `root`.

        `find_new_instance_reason` finds the scripts that can tell a reused instance from a new one.
        """
        working_directory = Path.cwd()
        instance = self._idle_instances.pop(
            working_directory, None
        ) or self._create_instance().execute(build_sandbox_sql(root, []))
        versions.clear_file_cache(instance)
        with ExitStack() as stack:
            stack.callback(instance.close)
            with closing(instance.cursor()) as connection:
                yield (session := Session(connection, root))
                is_reusable = session.is_resettable and session.is_cacheable()
            if is_reusable and not (working_directory / DEFAULT_SPILL_DIRECTORY).exists():
                with suppress(duckdb.Error):
                    for name in session.changed_settings:
                        value = self._initial_settings.get(name)
                        instance.execute(
                            f"SET GLOBAL {name} = '{value}'" if value else f"RESET GLOBAL {name}"
                        )
                    self._idle_instances[working_directory] = instance.execute(REPLACE_CATALOG_SQL)
                    stack.pop_all()

    def _create_instance(
        self, online: bool = False, spill_directory: str = DEFAULT_SPILL_DIRECTORY
    ) -> DuckDBPyConnection:
        config: dict[str, Any] = {
            **SINGLE_THREAD_CONFIG,
            "memory_limit": self._initial_settings["memory_limit"],
            "autoinstall_known_extensions": online,
            "autoload_known_extensions": online,
            "python_enable_replacements": False,
            "allow_persistent_secrets": False,
            "secret_directory": ".secrets",
            "temp_directory": spill_directory,
        }
        # These belong to an extension, so they can't be part of the configuration.
        time_settings_sql = "SET GLOBAL timezone = '{timezone}'; SET GLOBAL calendar = '{calendar}'"
        return duckdb.connect(config=config).execute(
            time_settings_sql.format_map(self._initial_settings)
        )
