"""Analysis and rewriting of SQL, on the syntax trees of DuckDB's parser."""
