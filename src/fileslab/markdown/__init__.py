"""Parse Markdown pages, and compare, fill and render their managed blocks."""
