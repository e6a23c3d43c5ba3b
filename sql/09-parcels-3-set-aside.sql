-- The capstone of lesson 9, step 3.
.read sql/lib/09-parcel-tables.sql
.read sql/lib/09-latest-file.sql
.read sql/lib/09-checked.sql

-- As the reader records them: a row for each field that is missing or is too many.
CREATE TEMP TABLE reject_errors (line INTEGER, error_type VARCHAR, csv_line VARCHAR NOT NULL);
INSERT INTO reject_errors VALUES
    (7, 'TOO MANY COLUMNS', '5;2026-09-15;2026-09-15 09:00:01;sent;ring twice'),
    (23, 'MISSING COLUMNS', '13;2026-09-15'),
    (23, 'MISSING COLUMNS', '13;2026-09-15');

-- Two lines of the night before, which this file repeats, and one from an earlier run on this file.
INSERT INTO bad_scans VALUES
    ('out/scans-2026-09-14.csv', '3;2026-09-11;2026-09-15 25:61:00;delivered', 'bad time'),
    ('out/scans-2026-09-14.csv', '12;;2026-09-14 12:00:54;lost', 'bad time'),
    ('out/scans-2026-09-15.csv', '3;2026-09-11;2026-09-15 25:61:00;delivered', 'bad time, courier told');

--| rule: Equal lines have the same reason.
SELECT raw
FROM (SELECT raw, reason FROM checked UNION SELECT csv_line, 'bad shape' FROM reject_errors)
GROUP BY raw HAVING count(*) > 1;

--| exercise: 9.8
--| title: Capstone: set aside
--| task: Step 3: set aside. Add to `bad_scans` each row of `checked` that has a `reason`, and each
--| task: `csv_line` of `reject_errors` with the reason `bad shape`. The column `file` gets the value of
--| task: the variable `file`. An earlier version of this file has been loaded, so some lines may be
--| task: there already. Rows that are in `bad_scans` stay as they are, and no line is stored twice for one file.
--| hint: Insert the UNION of two queries. `getvariable('file')` is the first column of both.
--| hint: The table's key is `file` and `raw`. Say what to do on a conflict.
--| accept: INSERT OR IGNORE INTO bad_scans SELECT getvariable('file'), raw, reason FROM checked WHERE reason IS NOT NULL; INSERT OR IGNORE INTO bad_scans SELECT DISTINCT getvariable('file'), csv_line, 'bad shape' FROM reject_errors
--| reject: INSERT OR IGNORE INTO bad_scans SELECT getvariable('file'), raw, reason FROM checked WHERE reason IS NOT NULL
--| because: The lines of the wrong shape never reached `checked`. They would be lost when the job ends.
--| reject: ON CONFLICT DO NOTHING ==> WHERE raw NOT IN (SELECT raw FROM bad_scans)
--| because: A line that was bad in another day's file still has to be recorded for this one.
--| reject: DO NOTHING ==> DO UPDATE SET reason = excluded.reason
--| because: A row that was already in `bad_scans` has been overwritten, and what someone wrote into its `reason` is lost.
--| reject: getvariable('file') ==> 'out/scans-2026-09-15.csv'
--| because: The file's name is typed in, so the job would go wrong on any other night. Take it from the variable.
INSERT INTO bad_scans
SELECT getvariable('file'), raw, reason
FROM (SELECT raw, reason FROM checked WHERE reason IS NOT NULL
      UNION
      SELECT csv_line, 'bad shape' FROM reject_errors)
ON CONFLICT DO NOTHING;
