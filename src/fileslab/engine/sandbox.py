"""Restrict a script to its workspace directory and block its network access."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from fileslab.core.models import SERVER_URL, ExecutionError
from fileslab.sql.lexer import get_token_keys, quote_literal
from fileslab.sql.parser import try_query_private
from fileslab.sql.statement_info import StatementInfo, collect_names

_NO_NETWORK_DIRECTORY = "no-network"
EXTENSION_SETTINGS = frozenset({"extension_directory", "extension_directories"})
BLOCKED_INSTALL_FAILURE = ExecutionError(
    "Permission Error: an extension can't be installed without the network"
)
DEFAULT_SPILL_DIRECTORY = ".tmp"
_DENIED_PATH = re.compile(
    r'Permission Error: Cannot access (?:file|directory) "(.*?)"'
    r"|.*File (.*?) requires the extension"
)
_EXTENSION_ERROR = re.compile(
    r"^(?:Missing Extension|Extension Autoloading) Error|in the \w+ extension"
    r"|requires the extension \w+ to be loaded|Loading external extensions is disabled"
)
_IMPORT_NAMES = frozenset({"import", "import_database"})
_BUILT_IN_EXTENSIONS = frozenset({"core_functions", "icu", "json", "parquet"})


def build_sandbox_sql(root: Path, urls: Sequence[str]) -> str:
    """Return SQL that restricts an instance to the directory `root` and to `urls`."""
    allowed_directories = ", ".join(
        map(quote_literal, [_make_relative(root), _get_blocked_directory(root), *urls])
    )
    block_downloads = build_block_downloads_sql(root)
    return f"""SET GLOBAL home_directory = {quote_literal(os.getcwd())}; {block_downloads};
        SET allowed_directories = [{allowed_directories}]; SET enable_external_access = false"""


def build_block_downloads_sql(root: Path) -> str:
    """Return SQL that blocks extension downloads for an instance sandboxed to `root`.

    DuckDB downloads extensions even without external access: on INSTALL, and automatically if a
    script enables that. It first creates the extension directory, so this SQL selects one whose
    parent is outside the sandbox.
    """
    directory = _get_blocked_directory(root)
    return f"SET extension_directory = ''; SET extension_directories = ['{directory}']"


def _get_blocked_directory(root: Path) -> str:
    return f"{_make_relative(root.parent)}/{_NO_NETWORK_DIRECTORY}/extensions"


def _make_relative(directory: Path) -> str:
    return Path(os.path.relpath(directory)).as_posix()


def is_blocked_download(error_text: str) -> bool:
    """Return whether `error_text` comes from a blocked extension download."""
    return _NO_NETWORK_DIRECTORY in error_text


def get_denied_path(failure: ExecutionError) -> str:
    """Return the path or URL that the sandbox denied access to in `failure`, or ""."""
    return match[match.lastindex or 0] if (match := _DENIED_PATH.match(failure.message)) else ""


def needs_network(failure: ExecutionError, info: StatementInfo) -> bool:
    """Return whether `failure` is caused by a remote URL or an extension that is not built in."""
    path, message = get_denied_path(failure), failure.message
    if path.startswith(SERVER_URL):
        return False
    is_url = "://" in path or f"only {SERVER_URL} is served" in message
    is_load = info.kind == "LOAD" and failure.kind == "Permission Error"
    return (
        is_url
        or is_load
        or failure == BLOCKED_INSTALL_FAILURE
        or bool(_EXTENSION_ERROR.search(message))
    )


def is_built_in_install(sql: str, info: StatementInfo) -> bool:
    """Return whether `sql` installs a built-in extension, ignoring its path or repository."""
    extension = next((key for key in get_token_keys(sql) if key not in ("force", "install")), "")
    return info.kind == "LOAD" and extension.strip("'\"").lower() in _BUILT_IN_EXTENSIONS


def may_escape(info: StatementInfo, root: Path) -> bool:
    """Return whether a statement could both change the extension directory and run INSTALL.

    IMPORT DATABASE can do so through a schema.sql below `root`.
    """
    if info.kind == "UNKNOWN" and info.names & EXTENSION_SETTINGS:
        return True
    if info.kind == "SELECT" or info.returns_no_rows or not info.names & _IMPORT_NAMES:
        return False
    schema_files = (file for file in root.rglob("*") if file.name.lower() == "schema.sql")
    texts = [file.read_text("utf-8", "replace") for file in schema_files if file.is_file()]
    return any(
        collect_names(text.split(";")) & (EXTENSION_SETTINGS | {"install"}) for text in texts
    )


def parse_spill_directory(sql: str, info: StatementInfo) -> str | None:
    """Return the directory that `sql` sets as temp_directory.

    The result is None for any other statement, or for a path outside the working directory.
    """
    if info.kind != "SET" or "temp_directory" not in info.names:
        return None
    # `sql` runs on a connection without a sandbox, so it must set exactly this setting.
    if (
        next(key.strip('"') for key in get_token_keys(sql)[1:] if key != "global")
        != "temp_directory"
    ):
        return None
    probe = "SELECT current_setting('temp_directory')"
    if not (rows := try_query_private(f"{sql}\n; {probe}")):
        return None
    try_query_private("RESET temp_directory")
    directory = str(rows[0][0])
    path = PureWindowsPath(directory)
    return None if path.anchor or {"..", "~"} & set(path.parts) else directory
