"""SQL execution on DuckDB. Only worker processes import this package."""
