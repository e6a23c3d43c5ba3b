"""A hands-on DuckDB course, and the runner that verifies its outputs."""

__version__ = "0.3.0"
