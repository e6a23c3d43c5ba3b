-- Lesson 6's exercises. The table raw holds each job as one VARIANT, in the column doc.
SET TimeZone = 'UTC';

CREATE TABLE raw AS SELECT json::VARIANT AS doc FROM read_json_objects('data/jobs.json');

--| rule: A job's own conclusion is success, failure or cancelled. Only a step can be skipped.
FROM raw WHERE doc.conclusion::VARCHAR NOT IN ('success', 'failure', 'cancelled');

--| rule: A step's number is its position in the job's array.
SELECT doc.id FROM raw, unnest(doc.steps::VARIANT[]) WITH ORDINALITY AS s(step, position)
WHERE step.number::BIGINT <> position;

--| rule: If an operating system has jobs on Monday, at least one of them started.
SELECT doc.labels[1]::VARCHAR AS os FROM raw
WHERE doc.created_at::TIMESTAMP >= TIMESTAMP '2026-09-14'
GROUP BY os HAVING count(doc.started_at::TIMESTAMP) = 0;

--| exercise: 6.1
--| title: Query documents by path
--| task: The table `raw` holds each job as a VARIANT, in the column `doc`. A job's operating system
--| task: is the first of its `labels`. For each `os` (as VARCHAR), alphabetically, return the number
--| task: of `jobs`, and `failures`: how many of them have the `conclusion` `failure`.
--| hint: A path starts at the column: `doc.conclusion`. Arrays count from 1.
--| hint: Group by `doc.labels[1]::VARCHAR`, and count the failures with `FILTER`.
--| accept: count(*) FILTER (doc.conclusion::VARCHAR = 'failure') ==> count_if(doc['conclusion'] = 'failure')
--| reject: doc.labels[1] ==> doc.labels[2]
--| because: That is the second label, which most jobs lack. Check where DuckDB's arrays start.
--| reject: doc.conclusion ==> doc.Conclusion
--| because: No job failed? A key must be spelled as in the document, capitals included, or it is NULL.
--| reject: = 'failure' ==> <> 'success'
--| because: A job that was cancelled did not succeed, but it did not fail either.
SELECT doc.labels[1]::VARCHAR AS os, count(*) AS jobs,
       count(*) FILTER (doc.conclusion::VARCHAR = 'failure') AS failures
FROM raw
GROUP BY os
ORDER BY os;

--| exercise: 6.2
--| title: The longest wait
--| task: How long did jobs queue on Monday? From `raw`, take the jobs whose `created_at` is
--| task: 2026-09-14 00:00 UTC or later. For each `os` (the first label, as VARCHAR), alphabetically,
--| task: return `longest_wait`: the most seconds from `created_at` to `started_at`, as an integer.
--| task: Ignore the jobs that never started.
--| hint: No rows? Inside the documents the times are text, not timestamps.
--| hint: Cast every time that you use: `doc.created_at::TIMESTAMP`.
--| hint: Subtract one time from the other. `epoch` turns the interval into seconds.
--| types: exact
--| accept: >= TIMESTAMP '2026-09-14' ==> >= '2026-09-14' AND doc.started_at IS NOT NULL
--| reject: WHERE doc.created_at::TIMESTAMP ==> WHERE doc.created_at
--| because: The filter compares a text with a timestamp. Variants of different kinds are compared by kind, whatever they say.
--| reject: doc.started_at ==> doc.startedAt
--| because: A key that the documents do not have gives NULL, not an error. Check each key's spelling and capitals.
--| reject: WHERE doc.created_at ==> WHERE doc.started_at
--| because: A job belongs to the day on which it was created, even if it started on the next.
SELECT doc.labels[1]::VARCHAR AS os,
       max(epoch(doc.started_at::TIMESTAMP - doc.created_at::TIMESTAMP))::BIGINT
           AS longest_wait
FROM raw
WHERE doc.created_at::TIMESTAMP >= TIMESTAMP '2026-09-14'
GROUP BY os
ORDER BY os;

--| exercise: 6.4
--| title: Jobs with and without steps
--| task: For each job `conclusion` in `raw` (as VARCHAR), alphabetically, return the number of `jobs`
--| task: (with or without steps), the number of their `steps`, and `skipped`: how many of those
--| task: steps have `skipped` as their own conclusion. Where there are none, the count is 0.
--| hint: `unnest` needs a list: `doc.steps::VARIANT[]`.
--| hint: Too few cancelled jobs? Those without steps need `LEFT JOIN unnest(...) ON true`.
--| hint: After the join a job has many rows. Count `DISTINCT doc.id::BIGINT`.
--| accept: count(step) ==> count(step.name::VARCHAR)
--| reject: LEFT JOIN ==> JOIN
--| because: A job with an empty array has no step to join with, and has vanished from your result.
--| reject: count(step) ==> count(*)
--| because: The left join gives a job without steps one row, and you have counted that row as a step.
--| reject: count(DISTINCT doc.id::BIGINT) ==> count(*)
--| because: After flattening, a row is a step. Each job is counted once for each of its steps.
SELECT doc.conclusion::VARCHAR AS conclusion,
       count(DISTINCT doc.id::BIGINT) AS jobs,
       count(step) AS steps,
       count(*) FILTER (step.conclusion::VARCHAR = 'skipped') AS skipped
FROM raw
LEFT JOIN unnest(doc.steps::VARIANT[]) AS s(step) ON true
GROUP BY ALL
ORDER BY conclusion;

--| exercise: 6.5
--| title: Flatten to Parquet
--| task: Flatten for good. From `raw`, take the jobs whose `conclusion` is `failure`, and write
--| task: `out/steps.parquet` with a row for each of their steps, in any order. Its columns are
--| task: `job_id` (the job's `id`, BIGINT), `step` (the step's name, VARCHAR), `started_at` (the
--| task: step's, TIMESTAMP, NULL if it never started) and `previous` (the name of the step before it
--| task: in the job's array, VARCHAR, NULL for the first). The file is graded, types included.
--| hint: `COPY (SELECT ...) TO 'out/steps.parquet'`. A path without a cast is stored as VARIANT.
--| hint: `unnest(doc.steps::VARIANT[]) WITH ORDINALITY AS s(item, position)` numbers the steps.
--| hint: `previous` is `lag(...) OVER (PARTITION BY job_id ORDER BY position)`.
--| verify: SELECT *, typeof((job_id, step, started_at, previous)) AS types FROM 'out/steps.parquet' ORDER BY ALL
--| accept: ORDER BY position ==> ORDER BY item.number::INTEGER
--| reject: item.started_at::TIMESTAMP ==> doc.started_at::TIMESTAMP
--| because: That is when the job started. Each step has a `started_at` of its own.
--| reject: ORDER BY position ==> ORDER BY item.started_at::TIMESTAMP
--| because: A skipped step has no start time, so the times do not give the order of the array.
--| reject: item.started_at::TIMESTAMP ==> item.started_at
--| because: A path without a cast is written to the file as a VARIANT, and this one still holds text.
COPY (
    SELECT doc.id::BIGINT AS job_id, item.name::VARCHAR AS step,
           item.started_at::TIMESTAMP AS started_at,
           lag(step) OVER (PARTITION BY job_id ORDER BY position) AS previous
    FROM raw, unnest(doc.steps::VARIANT[]) WITH ORDINALITY AS s(item, position)
    WHERE doc.conclusion::VARCHAR = 'failure'
) TO 'out/steps.parquet';

-- A monitoring tool's report on each run.
CREATE TABLE reports AS
SELECT to_json({
    'workflowName': workflowName,
    'durationSeconds': date_diff('second', startedAt, updatedAt)::VARCHAR
})::VARIANT AS doc
FROM 'data/runs.json';

--| exercise: 6.6
--| title: Documents with mixed types
--| task: A monitoring tool sends a document for each run, such as
--| task: `{"workflowName": "Docs", "durationSeconds": "87"}`. The documents are in the column `doc` of the table
--| task: `reports`. For each `workflow` (its name, as VARCHAR), alphabetically, return `longest`: its
--| task: greatest duration in seconds, as an integer.
--| hint: Look at the quotes in the example. What kind of value is the duration?
--| hint: It matters whether the cast is inside `max` or outside it.
--| types: exact
--| accept: max(doc.durationSeconds::INTEGER) ==> max(CAST(doc::JSON ->> 'durationSeconds' AS BIGINT))
--| reject: max(doc.durationSeconds::INTEGER) ==> max(doc.durationSeconds)::INTEGER
--| because: That is the greatest text, and as text '99' comes after '120'. The values must be numbers when they are compared.
--| reject: doc.durationSeconds ==> doc.durationseconds
--| because: Every duration is NULL. Unlike a column's name, a key must have its capitals in the right places.
--| reject: doc.workflowName ==> doc.workflowname
--| because: Every workflow is NULL. Unlike a column's name, a key must have its capitals in the right places.
SELECT doc.workflowName::VARCHAR AS workflow,
       max(doc.durationSeconds::INTEGER) AS longest
FROM reports
GROUP BY workflow
ORDER BY workflow;

-- Two days' exports, between which the exporter changed.
COPY (
    SELECT id, ceil(epoch(completed_at - started_at) / 60)::INTEGER AS minutes
    FROM 'data/jobs.json' WHERE day(created_at) = 13
) TO 'out/day-13.parquet';
COPY (
    SELECT epoch(completed_at - started_at) / 60 AS minutes, id
    FROM 'data/jobs.json' WHERE day(created_at) = 14
) TO 'out/day-14.parquet';

--| exercise: 6.7
--| title: Two exports as one
--| task: `out/day-*.parquet` is two days' exports, with an `id` and the `minutes` of each job. Return
--| task: one row for both files together: `jobs`, the number of rows, and `total`, the sum of
--| task: `minutes` exactly as each file has them, rounded to two decimals at the end.
--| hint: `DESCRIBE` each file by itself, and then the glob. What happens to `minutes`?
--| hint: `read_parquet` has an option that looks at every file's schema.
--| accept: read_parquet('out/day-*.parquet', union_by_name = true) ==> (FROM 'out/day-13.parquet' UNION ALL BY NAME FROM 'out/day-14.parquet')
--| reject: union_by_name = true ==> union_by_name = false
--| because: The first file has set the type of `minutes`, so the second file's were rounded as they were read.
--| reject: count(*) ==> count(minutes)
--| because: A job that never started has no minutes, but it is still a row.
SELECT count(*) AS jobs, round(sum(minutes), 2) AS total
FROM read_parquet('out/day-*.parquet', union_by_name = true);

.read sql/lib/schema.sql

COPY (FROM 'data/runs.json') TO 'out/ci-runs.parquet';
COPY (FROM 'data/jobs.json') TO 'out/ci-jobs.parquet';
COPY (FROM 'data/runs.json' WHERE attempt > 1) TO 'out/ci-retries.parquet';
COPY (
    PIVOT (FROM 'data/runs.json' WHERE conclusion = 'failure')
    ON workflowName USING max(createdAt) GROUP BY headBranch
) TO 'out/ci-last-failures.parquet';

--| exercise: 6.3
--| title: Compare the exports' schemas
--| task: The macros are loaded, and `out/ci-*.parquet` is four exports of the CI history. Which
--| task: timestamp columns does each have? Return a row for each file and each of its top-level
--| task: columns of type `TIMESTAMP WITH TIME ZONE`: `file` (the path, as `infer_schema` gives it)
--| task: and `column_name` (as the file spells it). Order by `file`, then by `column_name`.
--| hint: Look at `FROM infer_schema('out/ci-*.parquet')` first.
--| hint: `FILENAMES` is a list. Filter on `TYPE`, then `unnest` it.
--| accept: TYPE = 'TIMESTAMP WITH TIME ZONE' ==> TYPE LIKE 'TIMESTAMP%'
--| reject: unnest(FILENAMES) ==> FILENAMES[1]
--| because: A column can be in several files, and each of those files needs a row.
--| reject: TYPE = 'TIMESTAMP WITH TIME ZONE' ==> TYPE LIKE '%TIMESTAMP%'
--| because: `steps` is a list with timestamps inside it. It is not itself a timestamp.
--| reject: 'out/ci-*.parquet' ==> 'out/ci-*.parquet', ignore_case := true
--| because: `ignore_case` puts the names in capitals, and the task wants them as the files spell them.
SELECT unnest(FILENAMES) AS file, COLUMN_NAME AS column_name
FROM infer_schema('out/ci-*.parquet')
WHERE TYPE = 'TIMESTAMP WITH TIME ZONE'
ORDER BY file, column_name;
