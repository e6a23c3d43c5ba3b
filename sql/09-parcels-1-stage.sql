-- The capstone of lesson 9, step 1.
.read sql/lib/09-courier.sql
.read sql/lib/09-latest-file.sql

--| exercise: 9.6
--| title: Capstone: stage
--| task: Step 1: stage. Read the file whose name is in the variable `file` into a temporary table
--| task: `staged`, with the four VARCHAR columns `id`, `sent`, `scanned` and `state`. The header is not a
--| task: row. A line with too few or too many fields must be left out, and recorded in `reject_errors`.
--| task: Every other line must arrive with its text unchanged, and an empty field as NULL.
--| hint: `read_csv(getvariable('file'), ...)` takes the name from the variable. Look at the file's delimiter.
--| hint: Turn `auto_detect` off, give `header`, `delim` and `columns`, and store the rejects.
--| verify: CREATE TEMP TABLE IF NOT EXISTS reject_errors (csv_line VARCHAR);
--| verify: FROM (FROM temp.main.staged
--| verify:       UNION ALL BY NAME
--| verify:       SELECT DISTINCT csv_line AS rejected FROM reject_errors)
--| verify: ORDER BY id, sent, scanned, state, rejected
--| accept: CREATE TEMP TABLE staged (id TEXT, sent TEXT, scanned TEXT, state TEXT); COPY staged FROM (getvariable('file')) (AUTO_DETECT false, HEADER, DELIMITER ';', STORE_REJECTS true)
--| reject: store_rejects ==> ignore_errors
--| because: The lines of the wrong shape are gone without a record, so step 3 could not set them aside.
--| reject: header = true ==> header = false
--| because: The header has been loaded as a row. With the sniffer off, DuckDB has to be told that there is one.
--| reject: delim = ';' ==> delim = ','
--| because: Every line has been rejected. Look at what stands between the fields of this file.
--| reject: getvariable('file') ==> 'out/scans-2026-09-15.csv'
--| because: The file's name is typed in, so the job would go wrong on any other night. Take it from the variable.
--| reject: TEMP TABLE ==> TABLE
--| because: There is no temporary table `staged`. Without `TEMP`, a table would stay in the database file after the job.
CREATE OR REPLACE TEMP TABLE staged AS
FROM read_csv(getvariable('file'), auto_detect = false, header = true,
              delim = ';', store_rejects = true,
              columns = {id: 'VARCHAR', sent: 'VARCHAR',
                         scanned: 'VARCHAR', state: 'VARCHAR'});
