"""Find outputs that could differ on another machine."""
