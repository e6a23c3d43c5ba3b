-- Exercises of lesson 4. The set-up writes the files that the tasks name.
SET TimeZone = 'UTC';
CREATE TABLE runs AS FROM 'data/runs.json';

-- An export holds what there was when it was made, so only the file can say what is in it.
COPY (
    SELECT databaseId AS id, workflowName AS workflow,
           strftime(createdAt, '%d/%m/%Y %H:%M') AS created
    FROM runs
    WHERE createdAt < '2026-09-14 14:05:00'
    ORDER BY id
) TO 'out/runs-fr.csv' (DELIMITER ';');

--| exercise: 4.1
--| title: What the spreadsheet lost
--| task: What did the spreadsheet lose? Read `out/runs-fr.csv` (`id`, `workflow`, `created`) back,
--| task: and match its `id` with `databaseId` in the table `runs`, which may have newer runs too.
--| task: Return one row: `runs`, the number of runs matched, and `seconds_lost`, the seconds from
--| task: `created` (UTC) to `createdAt`, summed over those runs.
--| hint: Subtract timestamps, not text: `read_csv` needs to be told the format.
--| hint: The format is `'%d/%m/%Y %H:%M'`. Join, then sum `epoch(createdAt - created)`.
--| accept: epoch(createdAt - created) ==> date_diff('second', created, createdAt)
--| reject: SELECT count(*) AS runs, sum(second(createdAt)) AS seconds_lost FROM runs
--| because: This counts every run of the table. Only the runs that are also in the file count.
--| reject: createdAt - created ==> created - createdAt
--| because: `seconds_lost` has the wrong sign. The spreadsheet cut the seconds off, so its time is the earlier one.
--| name: lost
SELECT count(*) AS runs, sum(epoch(createdAt - created))::BIGINT AS seconds_lost
FROM read_csv('out/runs-fr.csv',
    timestampformat = '%d/%m/%Y %H:%M',
    types = {'created': 'TIMESTAMP'}) AS sheet
JOIN runs ON runs.databaseId = sheet.id;

COPY (SELECT *, labels[1] AS os FROM 'data/jobs.json' WHERE created_at < '2026-09-14 14:05:00')
TO 'out/jobs' (FORMAT parquet, PARTITION_BY (os), OVERWRITE);

--| exercise: 4.2
--| title: Read one partition
--| task: From the partitioned files under `out/jobs`, return one row: `jobs`, the number of jobs
--| task: whose `os` is `windows-latest`, and `failures`, how many of them have the `conclusion` `failure`.
--| hint: One glob reads all partitions: a `*` for the folder and another for the file.
--| hint: `FROM 'out/jobs/*/*.parquet'` has a column `os`. Use it in WHERE, and FILTER the second count.
--| accept: 'out/jobs/*/*.parquet' WHERE os = 'windows-latest' ==> 'out/jobs/os=windows-latest/*.parquet'
--| reject: count(*) FILTER (conclusion = 'failure') ==> count(conclusion = 'failure')
--| because: `count` counts every value that is not NULL, and false is such a value.
--| reject: 'out/jobs/*/*.parquet' ==> (SELECT *, labels[1] AS os FROM 'data/jobs.json')
--| because: The question is about the files under `out/jobs`. An export need not hold every job of its source.
--| name: windows
SELECT count(*) AS jobs, count(*) FILTER (conclusion = 'failure') AS failures
FROM 'out/jobs/*/*.parquet'
WHERE os = 'windows-latest';

--| exercise: 4.3
--| title: Two files under one glob
--| task: The glob `'data/*.json'` matches both the runs and the jobs. Guess what DuckDB makes of
--| task: that, then return one row: its `row_count`, its `column_count`, and `never_null`, an
--| task: alphabetical list of the names of the columns that have a value in every row.
--| hint: `SUMMARIZE` gives one row for each column, and can stand in parentheses as a subquery.
--| hint: Its `count` is the number of rows, and its `null_percentage` finds the full columns.
--| hint: `list(column_name ORDER BY column_name) FILTER (null_percentage = 0)` builds the list.
--| accept: max("count") ==> (SELECT count(*) FROM 'data/*.json')
--| reject: max("count") ==> sum("count")
--| because: `row_count` is too large. Each row of a summary describes one column, and repeats the number of rows.
--| reject: data/*.json ==> data/jobs.json
--| because: This describes the jobs alone. The question is what happens when one glob reads both files.
--| name: both
SELECT max("count") AS row_count,
       count(*) AS column_count,
       list(column_name ORDER BY column_name) FILTER (null_percentage = 0) AS never_null
FROM (SUMMARIZE FROM 'data/*.json');

CREATE TABLE jobs AS FROM 'data/jobs.json';

--| exercise: 4.4
--| title: Write partitions
--| task: Write the rows of the table `jobs` whose `conclusion` is `failure`, with all their columns,
--| task: to the folder `out/failed`: as Parquet, compressed with zstd, and partitioned by a new
--| task: column `os` that holds the job's first label. The files are what is graded.
--| hint: `COPY (a query) TO 'a folder' (options)`. The query has to supply `os`.
--| hint: The first label is `labels[1]`. You need `FORMAT`, `COMPRESSION` and `PARTITION_BY`.
--| accept: labels[1] ==> list_first(labels)
--| reject: labels[1] ==> labels[0]
--| because: Lists count from 1. Position 0 gives NULL, so every job lands in the same folder.
--| reject: COMPRESSION zstd ==> COMPRESSION snappy
--| because: The rows are right, but the files are compressed with Snappy, which is the default.
--| reject: FORMAT parquet, ==> FORMAT csv,
--| because: These are CSV files. A folder's name has no extension to go by, so `COPY` writes CSV unless you name the format.
--| verify: WITH saved AS (FROM 'out/failed/os=*/*.parquet'),
--| verify: wanted AS (SELECT *, labels[1] AS os FROM jobs WHERE conclusion = 'failure')
--| verify: SELECT os, count(*) AS jobs,
--| verify:     (SELECT count(*) FROM (DESCRIBE saved)) AS column_count,
--| verify:     (SELECT count(*) FROM (FROM wanted UNION BY NAME FROM saved))
--| verify:         - (SELECT count(*) FROM wanted) AS wrong_rows,
--| verify:     (SELECT string_agg(DISTINCT compression ORDER BY compression)
--| verify:      FROM parquet_metadata('out/failed/os=*/*.parquet')) AS codec
--| verify: FROM saved GROUP BY os ORDER BY os
COPY (SELECT *, labels[1] AS os FROM jobs WHERE conclusion = 'failure')
TO 'out/failed' (FORMAT parquet, COMPRESSION zstd, PARTITION_BY (os), OVERWRITE);

-- The shop's orders go through the same spreadsheet.
COPY (
    SELECT order_id AS id,
           strftime(ordered_at, '%d/%m/%Y %H:%M') AS ordered,
           replace(distance_km::VARCHAR, '.', ',') AS km
    FROM 'data/orders.csv'
    ORDER BY id
) TO 'out/orders-fr.csv' (DELIMITER ';', NULLSTR 'n/d');

--| exercise: 4.5
--| title: Decimal commas
--| task: `out/orders-fr.csv` (`id`, `ordered`, `km`) came from the same spreadsheet. Look at how it
--| task: writes `km`. For each `day` of `ordered` (a DATE), earliest first, return `unknown`,
--| task: the number of orders with no distance, and `longest_km`, the greatest distance, as a DOUBLE.
--| hint: Look before you parse: `SELECT DISTINCT km FROM 'out/orders-fr.csv' ORDER BY km DESC`.
--| hint: Decimals have a comma, and a missing distance is `n/d`. `read_csv` has an option for each.
--| hint: They are `decimal_separator` and `nullstr`. Declare the types, so that a mistake is an error.
--| types: exact
--| accept: count(*) - count(km) ==> count(*) FILTER (km IS NULL)
--| reject: max(km) ==> replace(max(replace(km::VARCHAR, '.', ',')), ',', '.')::DOUBLE
--| because: `longest_km` is the greatest text, in which 9 comes after 10. Make `km` a number before you take its maximum.
--| reject: count(*) - count(km) ==> count(km)
--| because: `count(km)` counts the distances that are known, and `unknown` is the number of the others.
SELECT ordered::DATE AS day, count(*) - count(km) AS unknown, max(km) AS longest_km
FROM read_csv('out/orders-fr.csv',
    timestampformat = '%d/%m/%Y %H:%M',
    decimal_separator = ',',
    nullstr = 'n/d',
    types = {'ordered': 'TIMESTAMP', 'km': 'DOUBLE'})
GROUP BY day
ORDER BY day;

--| exercise: 4.6
--| title: Convert CSV to Parquet
--| task: Spare the next reader the guessing. Convert `out/runs-fr.csv` to the Parquet file
--| task: `out/runs.parquet`, compressed with zstd. Keep every row and the columns `id`, `workflow`
--| task: and `created`, and make `created` a TIMESTAMP. The file is what is graded.
--| hint: `COPY` takes a query in parentheses, and that query can read a file.
--| hint: Parquet stores the types that the query gives it, so give `read_csv` the format of `created`.
--| accept: COPY (SELECT id, workflow, strptime(created, '%d/%m/%Y %H:%M') AS created FROM 'out/runs-fr.csv') TO 'out/runs.parquet' (CODEC zstd)
--| reject: COPY (FROM 'out/runs-fr.csv') TO 'out/runs.parquet' (COMPRESSION zstd)
--| because: `created` is still text. Parquet keeps the type that it is given, even a badly guessed one.
--| reject: COMPRESSION zstd ==> COMPRESSION snappy
--| because: The rows are right, but the file is compressed with Snappy, which is the default.
--| verify: SELECT *, typeof(created) AS created_type,
--| verify:     (SELECT min(compression) FROM parquet_metadata('out/runs.parquet')) AS codec
--| verify: FROM 'out/runs.parquet' ORDER BY id
COPY (
    FROM read_csv('out/runs-fr.csv',
        timestampformat = '%d/%m/%Y %H:%M',
        types = {'created': 'TIMESTAMP'})
) TO 'out/runs.parquet' (COMPRESSION zstd);

-- The archive was written at noon on the 14th.
COPY (
    SELECT databaseId AS id, conclusion, createdAt::DATE AS day
    FROM runs WHERE createdAt < '2026-09-14 12:00:00'
) TO 'out/archive' (FORMAT parquet, PARTITION_BY (day), OVERWRITE);

CREATE TABLE late AS
SELECT databaseId AS id, conclusion, createdAt::DATE AS day
FROM runs WHERE createdAt >= '2026-09-14 12:00:00';

--| exercise: 4.7
--| title: Add late rows to an archive
--| task: The folder `out/archive` holds runs (`id`, `conclusion`, `day`) as Parquet, partitioned by
--| task: `day`. The table `late` has the same columns, and holds runs of 14 September that are not
--| task: in the archive yet. Add them, so that the archive has each old and each late run exactly
--| task: once. The files are what is graded.
--| hint: The 14th has a file already, and its rows must survive. Which option never replaces a file?
--| hint: Copy `late` to the folder, with `FORMAT`, `PARTITION_BY` and `APPEND`.
--| accept: CREATE TABLE whole AS FROM 'out/archive/*/*.parquet' UNION ALL BY NAME FROM late; COPY whole TO 'out/archive' (FORMAT parquet, PARTITION_BY (day), OVERWRITE)
--| reject: APPEND ==> OVERWRITE
--| because: Only the late runs are left. `OVERWRITE` clears the whole folder before it writes.
--| reject: APPEND ==> OVERWRITE_OR_IGNORE
--| because: The earlier runs of the 14th are gone. Your file took the name of theirs, and replaced it.
--| reject: COPY late ==> COPY (FROM late UNION ALL BY NAME FROM 'out/archive/*/*.parquet')
--| because: The old runs are there twice. `APPEND` keeps the old files, so it needs only the new rows.
--| reject: COPY (FROM 'out/archive/*/*.parquet' UNION ALL BY NAME FROM late) TO 'out/archive' (FORMAT parquet, PARTITION_BY (day), OVERWRITE)
--| because: `OVERWRITE` deleted the files before the query could read them. On real files, the archive would now be lost.
--| verify: SELECT id, conclusion, day FROM 'out/archive/day=*/*.parquet' ORDER BY id
COPY late TO 'out/archive' (FORMAT parquet, PARTITION_BY (day), APPEND);
