-- Exercises of lesson 3.
SET TimeZone = 'UTC';
CREATE TABLE jobs AS FROM 'data/jobs.json';

--| rule: A job is a failure exactly when one of its steps is.
SELECT id FROM jobs WHERE (conclusion = 'failure') <> ('failure' IN [s.conclusion FOR s IN steps]);

--| rule: A job's first label is its operating system, and ends in `-latest`. No other label does.
SELECT id FROM jobs WHERE [l FOR l IN labels IF l LIKE '%-latest'] <> labels[1:1];

--| rule: A job has no steps exactly when it never started.
SELECT id FROM jobs WHERE (len(steps) = 0) <> (started_at IS NULL);

--| rule: A job's steps are listed by `number`, from 1, and no two of them have the same name.
SELECT id FROM jobs
WHERE [s.number FOR s IN steps] <> range(1, len(steps) + 1)
   OR list_unique([s.name FOR s IN steps]) <> len(steps);

--| rule: A skipped step has no times, and every other step has both. A first step is never skipped.
SELECT id FROM jobs, unnest(steps) AS t(s)
WHERE (s.conclusion = 'skipped') <> (s.started_at IS NULL)
   OR (s.conclusion = 'skipped') <> (s.completed_at IS NULL)
   OR (s.conclusion = 'skipped' AND s.number = 1);

--| exercise: 3.1
--| title: Jobs per operating system
--| task: A job's operating system is the first of its `labels`. For each `os` in the table `jobs`,
--| task: alphabetically, return the number of `jobs` and `most_steps`, the length of the longest `steps` list.
--| hint: Nothing needs unnesting: index one list, and measure the other.
--| hint: `labels[1]` and `max(len(steps))`.
--| accept: labels[1] ==> [l FOR l IN labels IF l LIKE '%-latest'][1]
--| reject: labels[1] ==> labels[0]
--| because: Every `os` is NULL. Lists count from 1, and an index that misses gives NULL instead of an error.
--| reject: labels[1] ==> labels[-1]
--| because: A negative index counts from the end, and some jobs have more than one label.
--| reject: max(len(steps)) ==> len(max(steps))
--| because: `max` compares lists element by element, as it does words, so the greatest list need not be the longest.
SELECT labels[1] AS os, count(*) AS jobs, max(len(steps)) AS most_steps
FROM jobs
GROUP BY ALL
ORDER BY os;

--| exercise: 3.2
--| title: The steps that fail
--| task: Which steps fail? Among the `steps` of all `jobs`, take those whose own `conclusion` is `failure`.
--| task: Return one row for each of their names: the name as `step`, and its number of `failures`. Most
--| task: failures first, then alphabetically by `step`.
--| hint: Make a row of each step: `FROM jobs, unnest(steps) AS t(s)`.
--| hint: A bare `name` or `conclusion` is the job's. The step's are `s.name` and `s.conclusion`.
--| accept: WHERE s.conclusion = 'failure' ==> WHERE conclusion = 'failure' AND s.conclusion = 'failure'
--| reject: s.conclusion ==> conclusion
--| because: This counts every step of a failed job, even those that succeeded. A bare `conclusion` is the job's.
--| reject: s.name ==> name
--| because: These are the names of jobs. A step's fields are inside the struct that `unnest` gives you.
--| reject: failures DESC, step ==> failures DESC
--| because: Two steps can fail equally often. Rows that tie come in any order, unless ORDER BY has a second key.
SELECT s.name AS step, count(*) AS failures
FROM jobs, unnest(steps) AS t(s)
WHERE s.conclusion = 'failure'
GROUP BY ALL
ORDER BY failures DESC, step;

--| exercise: 3.6
--| title: Work per outcome
--| task: How much work goes into each outcome? For every job `conclusion` in `jobs`,
--| task: alphabetically, return `step_count`, the number of steps in those jobs (skipped ones too), and `seconds`,
--| task: the total time of those steps (each step's `completed_at - started_at`; a step without times adds
--| task: nothing). A conclusion whose jobs have no steps gets 0 for both.
--| hint: The cancelled jobs have no steps, and must survive the unnest.
--| hint: After `LEFT JOIN unnest(steps) AS t(s) ON true`, count a field of the step. A sum of nothing but NULLs is NULL.
--| accept: SELECT conclusion, sum(len(steps)) AS step_count, coalesce(sum(list_sum([epoch(s.completed_at - s.started_at) FOR s IN steps])), 0) AS seconds FROM jobs GROUP BY ALL ORDER BY conclusion
--| reject: count(s.number) ==> count(*)
--| because: After a left join, a job without steps still has one row, and `count(*)` counts that row as a step.
--| reject: LEFT JOIN ==> JOIN
--| because: A conclusion is missing. An empty list unnests to no rows, so a comma or an inner join drops its job.
--| reject: , 0) ==> , NULL)
--| because: The sum of no values is NULL, and the task asks for 0.
SELECT j.conclusion,
       count(s.number) AS step_count,
       coalesce(sum(epoch(s.completed_at - s.started_at)), 0) AS seconds
FROM jobs AS j
LEFT JOIN unnest(j.steps) AS t(s) ON true
GROUP BY j.conclusion
ORDER BY j.conclusion;

--| exercise: 3.3
--| title: Cache misses
--| task: For each job `conclusion` in `jobs`, alphabetically, return the number of `jobs`, and `cache_misses`:
--| task: how many of them have a step whose `name` is `Save cache`, even a skipped one, or 0 if none has.
--| task: (A job has that step only when it found no cache.) Every job must be counted, with or without steps.
--| hint: A plain unnest counts some jobs many times, and others not at all. Stay inside the list.
--| hint: `[s.name FOR s IN steps]` is a job's list of step names, and `IN` searches a list.
--| accept: 'Save cache' IN [s.name FOR s IN steps] ==> len(list_filter(steps, lambda s: s.name = 'Save cache')) > 0
--| reject: SELECT conclusion, count(*) AS jobs, count(*) FILTER (s.name = 'Save cache') AS cache_misses FROM jobs LEFT JOIN unnest(steps) AS t(s) ON true GROUP BY ALL ORDER BY conclusion
--| because: After the join there is a row for each step, so `count(*)` counts a job once for every step that it has.
--| reject: SELECT conclusion, count(DISTINCT id) AS jobs, count(*) FILTER (s.name = 'Save cache') AS cache_misses FROM jobs, unnest(steps) AS t(s) GROUP BY ALL ORDER BY conclusion
--| because: The cancelled jobs are missing. Their lists are empty, and an empty list unnests to no rows.
--| reject: FOR s IN steps] ==> FOR s IN steps IF s.conclusion = 'success']
--| because: A job that failed skips its `Save cache` step, but it still has that step.
SELECT conclusion,
       count(*) AS jobs,
       count(*) FILTER ('Save cache' IN [s.name FOR s IN steps]) AS cache_misses
FROM jobs
GROUP BY ALL
ORDER BY conclusion;

--| exercise: 3.4
--| title: Three slowest steps, as a list
--| task: For each `os` (the first label) in `jobs`, alphabetically, return `slowest`: a list of the three
--| task: step names with the greatest total time there (each step's `completed_at - started_at`, summed over
--| task: all that system's jobs). Put the greatest first, ties alphabetically, and a name with no times at all
--| task: last. A system with fewer than three names gets a shorter list, and one with no steps gets no row.
--| hint: Group twice: by operating system and step name for the totals, then by operating system.
--| hint: Sum `epoch(s.completed_at - s.started_at)`. `list(...)` takes an ORDER BY of its own.
--| hint: `list(step ORDER BY seconds DESC, step)[1:3]`
--| accept: list(step ORDER BY seconds DESC, step)[1:3] ==> list_slice(array_agg(step ORDER BY seconds DESC, step), 1, 3)
--| reject: labels[1] ==> labels[0]
--| because: Every `os` is NULL. Lists count from 1, and an index that misses gives NULL instead of an error.
--| reject: [1:3] ==> [0:2]
--| because: That slice has two elements. Lists count from 1, and a slice includes both of its ends.
--| reject: seconds DESC, step ==> seconds DESC
--| because: Two steps can have the same total. The ORDER BY inside `list` needs a second key, like any other.
WITH totals AS (
    SELECT labels[1] AS os, s.name AS step,
           sum(epoch(s.completed_at - s.started_at)) AS seconds
    FROM jobs, unnest(steps) AS t(s)
    GROUP BY ALL
)
SELECT os, list(step ORDER BY seconds DESC, step)[1:3] AS slowest
FROM totals
GROUP BY os
ORDER BY os;

--| exercise: 3.5
--| title: The dominant step
--| task: Which step dominates a job? Find each job's longest step (`completed_at - started_at`; on a tie,
--| task: the lowest `number`; a step without times never wins). Return each winning name as `step`, with
--| task: the number of `jobs` that it dominates. Jobs without steps count under the name `(none)`. Most
--| task: jobs first, then alphabetically by `step`.
--| hint: First get one row for each job, then count. The counts must add up to the number of jobs.
--| hint: `LEFT JOIN unnest(steps) AS t(s) ON true` keeps the jobs without steps, and `coalesce` names them.
--| hint: `QUALIFY row_number() OVER (PARTITION BY id ORDER BY ...) = 1`. NULLs sort last, even with DESC.
--| accept: s.completed_at - s.started_at DESC ==> coalesce(epoch(s.completed_at - s.started_at), -1) DESC
--| reject: LEFT JOIN ==> JOIN
--| because: There is no `(none)` row. An empty list unnests to no rows, so a comma or an inner join drops its job.
--| reject: DESC, s.number ==> DESC
--| because: Two steps of one job can take equally long. The window's ORDER BY must then let the lowest `number` win.
--| reject: PARTITION BY id ==> PARTITION BY name
--| because: Many jobs have the same name, and this finds one winner for all of them. Each job needs its own.
WITH longest AS (
    SELECT coalesce(s.name, '(none)') AS step
    FROM jobs
    LEFT JOIN unnest(steps) AS t(s) ON true
    QUALIFY row_number() OVER (
        PARTITION BY id ORDER BY s.completed_at - s.started_at DESC, s.number
    ) = 1
)
SELECT step, count(*) AS jobs FROM longest GROUP BY step ORDER BY jobs DESC, step;
