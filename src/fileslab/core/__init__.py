"""Data models, errors, text formatting and file access, which every other package uses."""
