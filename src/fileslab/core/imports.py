"""Defer imports until first use, since they take most of the time of a short command."""

import sys

# Other packages may import a module for its side effects, so their imports stay eager.
_LAZY_PACKAGES = sys.stdlib_module_names | {"click", "duckdb", "fileslab"}


def enable_lazy_imports() -> None:
    """Make the import statements in `_LAZY_PACKAGES` lazy, on Python 3.15 and later."""
    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(
            lambda importer, *_: (importer or "").partition(".")[0] in _LAZY_PACKAGES
        )
        sys.set_lazy_imports("all")
