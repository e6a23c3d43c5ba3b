- id: fileslab
  name: fileslab check
  description: Check DuckDB scripts against their goldens, and pages against the results they show.
  entry: fileslab check
  language: python
  # A change to any data file can change any result. Use `args` to name what to check.
  pass_filenames: false
  always_run: true
