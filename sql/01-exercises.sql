-- Exercises of lesson 1.
SET TimeZone = 'UTC';
CREATE TABLE runs AS FROM 'data/runs.json';

--| rule: No two runs were created at the same instant, so "newest" never ties.
SELECT createdAt FROM runs GROUP BY createdAt HAVING count(*) > 1;

--| exercise: 1.1
--| title: The newest failures
--| task: Show the ten newest failures in the table `runs` (their `conclusion` is `failure`): the
--| task: columns `workflowName`, `headBranch` and `createdAt`, newest first by `createdAt`.
--| hint: WHERE picks the rows, ORDER BY sorts them, and LIMIT keeps the first few.
--| hint: Strings take single quotes, and newest first is `ORDER BY createdAt DESC`.
--| accept: WHERE conclusion = 'failure' ==> WHERE conclusion NOT IN ('success', 'cancelled')
--| reject: = 'failure' ==> <> 'success'
--| because: A run can also be `cancelled`, which is neither a success nor a failure.
--| reject: createdAt DESC ==> createdAt
--| because: These are the oldest failures. ORDER BY puts the earliest time first unless you say otherwise.
--| reject: ORDER BY createdAt ==> ORDER BY startedAt
--| because: Check which column you sort by. Others can put the runs in another order: a retried run, for one, starts long after it was created.
SELECT workflowName, headBranch, createdAt
FROM runs
WHERE conclusion = 'failure'
ORDER BY createdAt DESC
LIMIT 10;

--| exercise: 1.2
--| title: Count the missing values
--| task: Meet a new file, `data/orders.csv`. Exactly one of its columns has missing values. Return
--| task: one row: `orders`, the number of rows, and `missing`, the number of rows where that column is NULL.
--| hint: Run `SUMMARIZE 'data/orders.csv'` and look at `null_percentage`.
--| hint: The column is `distance_km`. `count(*)` includes the rows where it is NULL, and `count(distance_km)` does not.
--| accept: count(*) - count(distance_km) ==> count(*) FILTER (distance_km IS NULL)
--| reject: count(*) - count(distance_km) ==> count(distance_km)
--| because: `count(column)` counts the values that are there. The task asks for those that are not.
--| reject: count(*) - count(distance_km) ==> count(CASE WHEN distance_km = NULL THEN 1 END)
--| because: You found no missing values. `= NULL` is never true, and `count(column)` skips every NULL.
SELECT count(*) AS orders, count(*) - count(distance_km) AS missing
FROM 'data/orders.csv';

--| exercise: 1.3
--| title: Success rate per event
--| task: For every `event` in the table `runs`, return its `total` number of runs and `success_pct`, the
--| task: percentage of them (0 to 100) whose `conclusion` is `success`, rounded to one decimal. Sort by
--| task: `success_pct`, lowest first, and alphabetically by `event` where that ties.
--| hint: You need two counts for each group, and only one of them has a condition.
--| hint: Divide `100 * count(*) FILTER (...)` by `count(*)`, inside `round(..., 1)`.
--| accept: 100 * count(*) FILTER (conclusion = 'success') / count(*) ==> avg(CASE WHEN conclusion = 'success' THEN 100 ELSE 0 END)
--| reject: = 'success' ==> <> 'failure'
--| because: A cancelled run did not fail, but it did not succeed either.
--| reject: / count(*) ==> // count(*)
--| because: The decimal is lost. Between integers, `//` drops the fraction before `round` sees it.
--| reject: ORDER BY success_pct, event ==> ORDER BY success_pct
--| because: Two events can have the same percentage. ORDER BY needs a second key, the one that the task names, to settle that tie.
SELECT event,
       count(*) AS total,
       round(100 * count(*) FILTER (conclusion = 'success') / count(*), 1) AS success_pct
FROM runs
GROUP BY event
ORDER BY success_pct, event;

--| exercise: 1.4
--| title: Days in Paris
--| task: The office is in `Europe/Paris`. For each calendar `day` there (a DATE, from `createdAt`),
--| task: earliest first, return the number of `runs` and `after_hours`: how many of them were created
--| task: before 09:00 or from 18:00 on, Paris time.
--| hint: Both the day and the hour have to come from the clock in Paris.
--| hint: `createdAt AT TIME ZONE 'Europe/Paris'` is that clock. `::DATE` and `hour(...)` take it apart.
--| hint: Compute it once, in a WITH or a subquery, then use `FILTER (hour(paris) < 9 OR hour(paris) >= 18)`.
--| types: exact
--| accept: hour(paris) < 9 OR hour(paris) >= 18 ==> paris::TIME < '09:00' OR paris::TIME >= '18:00'
--| reject: createdAt AT TIME ZONE 'Europe/Paris' ==> createdAt
--| because: These are the days and hours of UTC, the session's time zone. An instant has no day or hour in Paris until you name that zone.
--| reject: SELECT createdAt::DATE AS day, count(*) AS runs, count(*) FILTER (hour(createdAt AT TIME ZONE 'Europe/Paris') NOT BETWEEN 9 AND 17) AS after_hours FROM runs GROUP BY day ORDER BY day
--| because: The hours are those of Paris, but the days are still UTC's. Midnight depends on the time zone too.
--| reject: SELECT (createdAt AT TIME ZONE 'Europe/Paris')::DATE AS day, count(*) AS runs, count(*) FILTER (hour(createdAt) NOT BETWEEN 9 AND 17) AS after_hours FROM runs GROUP BY day ORDER BY day
--| because: The days are those of Paris, but the hours are still UTC's.
--| reject: hour(paris) < 9 OR hour(paris) >= 18 ==> paris::TIME NOT BETWEEN '09:00' AND '18:00'
--| because: 18:00 exactly is after hours, and BETWEEN includes both of its ends.
--| reject: >= 18 ==> > 18
--| because: A run at 18:30 is after hours, and its `hour` is 18.
SELECT paris::DATE AS day,
       count(*) AS runs,
       count(*) FILTER (hour(paris) < 9 OR hour(paris) >= 18) AS after_hours
FROM (SELECT createdAt AT TIME ZONE 'Europe/Paris' AS paris FROM runs)
GROUP BY day
ORDER BY day;

--| rule: A run is a failure exactly when one of its jobs is.
SELECT databaseId FROM runs
WHERE (conclusion = 'failure')
    <> (databaseId IN (SELECT run_id FROM 'data/jobs.json' WHERE conclusion = 'failure'));

--| exercise: 1.5
--| title: The jobs to blame
--| task: Which jobs are to blame? The file `data/jobs.json` has each job's `name`, `conclusion` and
--| task: `run_id` (its run's `databaseId`). For each workflow and job name with at least one failed
--| task: job, return `workflowName`, the name as `job`, `times` (how many such jobs there are, whatever
--| task: their conclusion) and `failures` (how many of them have the `conclusion` `failure`). Most failures
--| task: first, then alphabetically by `workflowName` and `job`.
--| hint: A file joins like a table: `JOIN 'data/jobs.json' AS j ON ...`. Both sides have a `conclusion`.
--| hint: A WHERE on the conclusion would spoil `times`. Use FILTER, then `HAVING failures > 0`.
--| accept: HAVING failures > 0 ==> HAVING bool_or(j.conclusion = 'failure')
--| reject: GROUP BY r.workflowName, job ==> WHERE j.conclusion = 'failure' GROUP BY r.workflowName, job
--| because: `times` equals `failures` in every row. WHERE removed the other jobs before they could be counted.
--| reject: j.conclusion ==> r.conclusion
--| because: That is the run's conclusion. One failed job fails the whole run, so this blames its other jobs too.
--| reject: failures DESC, r.workflowName, job ==> failures DESC
--| because: Several jobs have the same number of failures. Rows that tie come in any order, unless ORDER BY has more keys.
SELECT r.workflowName, j.name AS job,
       count(*) AS times,
       count(*) FILTER (j.conclusion = 'failure') AS failures
FROM runs AS r
JOIN 'data/jobs.json' AS j ON j.run_id = r.databaseId
GROUP BY r.workflowName, job
HAVING failures > 0
ORDER BY failures DESC, r.workflowName, job;
