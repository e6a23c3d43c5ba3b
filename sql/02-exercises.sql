-- Exercises of lesson 2.
SET TimeZone = 'UTC';
CREATE TABLE runs AS FROM 'data/runs.json';

--| rule: No two runs were created at the same instant, so "newest" never ties.
SELECT createdAt FROM runs GROUP BY createdAt HAVING count(*) > 1;

--| exercise: 2.1
--| title: All columns but three
--| task: Show the three newest rows of `runs` by `createdAt`, newest first. Return every column
--| task: except `status`, `startedAt` and `updatedAt`, with `headSha` cut to its first seven characters.
--| task: Try it without naming the other columns.
--| hint: Start from `*`. One modifier removes columns, and another changes a column where it stands.
--| hint: `* EXCLUDE (...) REPLACE (left(headSha, 7) AS headSha)`
--| accept: left(headSha, 7) ==> substring(headSha, 1, 7)
--| reject: left(headSha, 7) ==> substring(headSha, 0, 7)
--| because: That leaves six characters. In SQL, the first character of a string is number 1.
--| reject: ORDER BY createdAt ==> ORDER BY databaseId
--| because: The ids in this file happen to rise with time, but nothing promises that. Sort by the column that the task names.
SELECT * EXCLUDE (status, startedAt, updatedAt) REPLACE (left(headSha, 7) AS headSha)
FROM runs
ORDER BY createdAt DESC
LIMIT 3;

--| exercise: 2.2
--| title: Sum many columns at once
--| task: In `data/orders.csv`, the amounts are the columns whose names end in `_minor`. Return each
--| task: `priority_flag`, lowest first, and the sum of each amount under the amount's own name.
--| task: Try it without typing either name.
--| hint: `COLUMNS` takes a regular expression, and an aggregate around it applies to every match.
--| hint: `sum(COLUMNS('_minor$'))` keeps the names. Group by the flag.
--| accept: COLUMNS('_minor$') ==> COLUMNS('^(basket|shipping)')
--| reject: '_minor$' ==> '%_minor'
--| because: `COLUMNS` takes a regular expression, in which `%` is an ordinary character. It is a wildcard only for LIKE.
--| reject: sum( ==> sum(DISTINCT
--| because: DISTINCT adds each different amount only once, and many orders have the same amount.
SELECT priority_flag, sum(COLUMNS('_minor$'))
FROM 'data/orders.csv'
GROUP BY priority_flag
ORDER BY priority_flag;

--| exercise: 2.6
--| title: Time per branch
--| task: Which branch uses the most time? A run lasts from its `startedAt` to its `updatedAt`. For each
--| task: `headBranch` in `runs`, return `longest`, the duration of its longest run as an INTERVAL, and
--| task: `minutes`, the total duration of all its runs in minutes. Round only that total, to one decimal.
--| task: Sort by `minutes`, most first, then alphabetically by `headBranch`.
--| hint: Subtract the two times. The interval has a maximum, but it must become a number to have a sum.
--| hint: `sum(epoch(updatedAt - startedAt))` is the total in seconds.
--| accept: epoch(updatedAt - startedAt) ==> date_sub('second', startedAt, updatedAt)
--| reject: sum(epoch(updatedAt - startedAt)) / 60 ==> sum(date_diff('minute', startedAt, updatedAt))
--| because: `date_diff` counts how often the clock's minute changed during a run, which is not how long the run took.
--| reject: sum(epoch(updatedAt - startedAt)) / 60 ==> sum(date_sub('minute', startedAt, updatedAt))
--| because: Each run was cut to whole minutes before the sum, and the seconds that were cut off add up.
--| reject: minutes DESC, headBranch ==> minutes DESC
--| because: Two branches could have the same total. Rows that tie come in any order, unless ORDER BY has a second key.
SELECT headBranch,
       max(updatedAt - startedAt) AS longest,
       round(sum(epoch(updatedAt - startedAt)) / 60, 1) AS minutes
FROM runs
GROUP BY ALL
ORDER BY minutes DESC, headBranch;

--| exercise: 2.7
--| title: Six-hour periods
--| task: When do runs fail? Put the `runs` into six-hour periods by `createdAt`, starting at 00:00, 06:00,
--| task: 12:00 and 18:00 UTC of each day. For each period that has a run, earliest first, return its start
--| task: as `period` (a TIMESTAMP WITH TIME ZONE), the `total` number of runs, and `failures`: how many have
--| task: the `conclusion` `failure`, or 0 if none has.
--| hint: Round each `createdAt` down to the start of its period, and group by that.
--| hint: `time_bucket(INTERVAL 6 HOUR, createdAt)`. Only one of the two counts needs a FILTER.
--| types: exact
--| accept: time_bucket(INTERVAL 6 HOUR, createdAt) ==> date_trunc('day', createdAt) + to_hours(hour(createdAt) // 6 * 6)
--| reject: GROUP BY ALL ==> WHERE conclusion = 'failure' GROUP BY ALL
--| because: WHERE removed the other runs before `total` could count them. Only one of the counts has a condition.
--| reject: createdAt ==> startedAt
--| because: A retried run can start in a later period than it was created in. Check which time the task names.
SELECT time_bucket(INTERVAL 6 HOUR, createdAt) AS period,
       count(*) AS total,
       count(*) FILTER (conclusion = 'failure') AS failures
FROM runs
GROUP BY ALL
ORDER BY period;

--| exercise: 2.3
--| title: Each workflow's newest run
--| task: What state is each workflow in now? A workflow's newest run is the one with the latest
--| task: `createdAt`. For each `workflowName` in `runs`, alphabetically, return that name and the
--| task: `conclusion` and `createdAt` of its newest run.
--| hint: Number each workflow's runs from the newest, and keep number 1.
--| hint: `QUALIFY row_number() OVER (PARTITION BY ... ORDER BY ... DESC) = 1`
--| accept: SELECT workflowName, arg_max(conclusion, createdAt) AS conclusion, max(createdAt) AS createdAt FROM runs GROUP BY ALL ORDER BY workflowName
--| reject: createdAt DESC ==> createdAt
--| because: These are the oldest runs. Number 1 goes to the row that comes first in the window's own order.
--| reject: SELECT workflowName, max(conclusion) AS conclusion, max(createdAt) AS createdAt FROM runs GROUP BY ALL ORDER BY workflowName
--| because: The maximum of text is the last in the alphabet, whichever run it came from. Both values must come from one row.
--| reject: PARTITION BY workflowName ORDER BY ==> ORDER BY
--| because: This is the newest run of all. The numbering has to start afresh for each workflow.
SELECT workflowName, conclusion, createdAt
FROM runs
QUALIFY row_number() OVER (PARTITION BY workflowName ORDER BY createdAt DESC) = 1
ORDER BY workflowName;

--| exercise: 2.8
--| title: The two slowest, with ties
--| task: Find the two slowest `runs` of each workflow, and keep ties: a run belongs in the result if fewer than
--| task: two runs of its workflow took longer. Return `workflowName`, `databaseId` and `took`, the INTERVAL from
--| task: `startedAt` to `updatedAt`. Sort alphabetically by `workflowName`, then longest first, then by
--| task: lowest `databaseId`.
--| hint: One of the two numbering functions gives equally slow runs the same number.
--| hint: `QUALIFY rank() OVER (...) <= 2`. The id belongs in the last ORDER BY, and not in the window's.
--| accept: rank() OVER (PARTITION BY workflowName ORDER BY took DESC) <= 2 ==> rank() OVER (PARTITION BY workflowName ORDER BY epoch(took) DESC) IN (1, 2)
--| reject: rank() OVER (PARTITION BY workflowName ORDER BY took DESC) ==> row_number() OVER (PARTITION BY workflowName ORDER BY took DESC, databaseId)
--| because: A run that ties for second place is missing. `row_number` breaks ties, and so does an id in the window's ORDER BY.
--| reject: rank() ==> dense_rank()
--| because: When two runs tie for first place, the next one has two slower runs before it. `dense_rank` still calls it second.
--| reject: took DESC, databaseId ==> took DESC
--| because: The rows are right, but equally slow runs come in any order unless the last ORDER BY settles it.
SELECT workflowName, databaseId, updatedAt - startedAt AS took
FROM runs
QUALIFY rank() OVER (PARTITION BY workflowName ORDER BY took DESC) <= 2
ORDER BY workflowName, took DESC, databaseId;

--| exercise: 2.4
--| title: A grid of branches and workflows
--| task: Make a grid from the `runs` created before 2026-09-14 (UTC). It has a row for every `headBranch` among
--| task: them, whatever the workflow or conclusion, alphabetically, and then the columns `CI`, `Docs` and `E2E`.
--| task: A cell is the number of runs of that `workflowName` on that branch whose `conclusion` is `failure`,
--| task: or 0 if there are none.
--| hint: PIVOT on `workflowName`, with IN to choose the three columns.
--| hint: Keeping only the failures would lose a branch that had none. Put that condition in the aggregate.
--| hint: `USING count(*) FILTER (conclusion = 'failure') GROUP BY headBranch`
--| accept: count(*) FILTER (conclusion = 'failure') ==> count(CASE WHEN conclusion = 'failure' THEN 1 END)
--| reject: WHERE createdAt ==> WHERE conclusion = 'failure' AND createdAt
--| because: The branches without a failure are missing. WHERE removed all their rows, so there was nothing to put a 0 beside.
--| reject: ON workflowName IN ('CI', 'Docs', 'E2E') ==> ON workflowName
--| because: PIVOT made a column for every workflow in the data. The task asks for three fixed columns.
--| reject: WHERE createdAt ==> WHERE workflowName IN ('CI', 'Docs', 'E2E') AND createdAt
--| because: A branch on which only other workflows ran is missing. It needs a row of zeros.
--| reject: < '2026-09-14' ==> <= '2026-09-14'
--| because: A run created exactly at midnight belongs to the second day.
PIVOT (FROM runs WHERE createdAt < '2026-09-14')
ON workflowName IN ('CI', 'Docs', 'E2E')
USING count(*) FILTER (conclusion = 'failure')
GROUP BY headBranch
ORDER BY headBranch;

--| exercise: 2.5
--| title: How long it stays red
--| task: How long does a workflow stay red? Each failed run in `runs` starts a wait, from its `createdAt` to
--| task: the `createdAt` of the same workflow's next successful run, on any branch. Two failures in a row are
--| task: two waits. Ignore failures with no later success. Return each `workflowName` that has a wait,
--| task: alphabetically, with the number of `waits` and the `longest` one, as an INTERVAL.
--| hint: `lead` gives the next run, but that one may have failed too. An aggregate over a window can take a FILTER.
--| hint: The next success is the smallest `createdAt` among the successes from this row on. In a window ordered by `createdAt DESC`, those are the rows so far.
--| hint: `min(createdAt) FILTER (conclusion = 'success') OVER (PARTITION BY workflowName ORDER BY createdAt DESC)`. Keep the failures with QUALIFY: WHERE would hide the successes from the window.
--| accept: SELECT workflowName, count(*) AS waits, max(wait) AS longest FROM (SELECT f.workflowName, f.databaseId, min(s.createdAt - f.createdAt) AS wait FROM runs AS f JOIN runs AS s ON s.workflowName = f.workflowName AND s.createdAt > f.createdAt WHERE f.conclusion = 'failure' AND s.conclusion = 'success' GROUP BY ALL) GROUP BY ALL ORDER BY workflowName
--| reject: min(createdAt) FILTER (conclusion = 'success') ==> lag(createdAt)
--| because: This measures to the workflow's next run, which may have failed too. Only a success ends the wait.
--| reject: AND wait IS NOT NULL ==> AND true
--| because: A failure with no later success has no wait, but `count(*)` still counts its row.
--| reject: SELECT workflowName, count(wait) AS waits, max(wait) AS longest FROM (SELECT workflowName, min(createdAt) FILTER (conclusion = 'success') OVER (PARTITION BY workflowName ORDER BY createdAt DESC) - createdAt AS wait FROM runs QUALIFY conclusion = 'failure') GROUP BY ALL ORDER BY workflowName
--| because: A workflow whose failures have no later success has no wait, and so gets no row.
--| reject: = 'success' ==> <> 'failure'
--| because: A cancelled run does not turn a workflow green.
WITH red AS (
    SELECT workflowName,
           min(createdAt) FILTER (conclusion = 'success')
               OVER (PARTITION BY workflowName ORDER BY createdAt DESC) - createdAt AS wait
    FROM runs
    QUALIFY conclusion = 'failure' AND wait IS NOT NULL
)
SELECT workflowName, count(*) AS waits, max(wait) AS longest
FROM red
GROUP BY ALL
ORDER BY workflowName;
