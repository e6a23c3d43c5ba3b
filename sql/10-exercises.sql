-- Exercises of lesson 10.
SET TimeZone = 'UTC';
CREATE TABLE runs AS FROM 'data/runs.json';
CREATE TABLE jobs AS FROM 'data/jobs.json';
CREATE TABLE orders AS FROM 'data/orders.csv';

-- What the courier charges for an order, from a moment on.
CREATE TABLE tariffs (
    priority_flag BIGINT,
    valid_from TIMESTAMP,
    cost_minor BIGINT NOT NULL,
    PRIMARY KEY (priority_flag, valid_from)
);
INSERT INTO tariffs VALUES
    (0, '2026-09-13 00:00:00', 240),
    (0, '2026-09-13 18:00:00', 280),
    (0, '2026-09-14 09:00:00', 255),
    (1, '2026-09-13 06:00:00', 610),
    (1, '2026-09-14 00:00:00', 690),
    (1, '2026-09-14 15:30:00', 640);

--| rule: No two runs are created at the same moment.
SELECT createdAt FROM runs GROUP BY createdAt HAVING count(*) > 1;

--| rule: No two runs of a workflow end at the same moment.
SELECT workflowName, updatedAt FROM runs GROUP BY ALL HAVING count(*) > 1;

--| rule: A job has a runner exactly if it started, and then it is completed later than it started.
FROM jobs WHERE (runner_name IS NULL) <> (started_at IS NULL) OR completed_at <= started_at;

--| exercise: 10.1
--| title: Failures in the last five runs
--| task: For every row of `runs`, return its `workflowName`, its `createdAt` and `recent_failures`: how
--| task: many of that workflow's last five runs by `createdAt`, this one included, have the `conclusion`
--| task: `failure`. Until a workflow has had five runs, use those that it has. Give 0 for none. Sort by
--| task: `workflowName`, then by `createdAt`.
--| hint: Give each workflow its own partition, and count with a FILTER over a frame of rows.
--| hint: The current row is one of the five, so the frame starts at `4 PRECEDING`.
--| accept: count(*) FILTER (conclusion = 'failure') ==> sum(CASE WHEN conclusion = 'failure' THEN 1 ELSE 0 END)
--| reject: 4 PRECEDING ==> 5 PRECEDING
--| because: Count the rows in your frame. The current row is in it too.
--| reject: ROWS BETWEEN 4 PRECEDING AND CURRENT ROW ==> RANGE UNBOUNDED PRECEDING
--| because: This counts every failure so far. Unless its frame says otherwise, a window reaches back to the first row.
--| reject: PARTITION BY workflowName ORDER BY ==> ORDER BY
--| because: Your frames mix the runs of different workflows.
SELECT workflowName, createdAt,
       count(*) FILTER (conclusion = 'failure') OVER (
           PARTITION BY workflowName ORDER BY createdAt
           ROWS BETWEEN 4 PRECEDING AND CURRENT ROW
       ) AS recent_failures
FROM runs
ORDER BY workflowName, createdAt;

--| exercise: 10.2
--| title: The busiest ten minutes
--| task: When was the shop busiest? For each row of `orders`, `recent` is the number of orders placed from
--| task: ten minutes before its `ordered_at` up to its `ordered_at`, both ends included, so the order
--| task: itself counts, and so does any other of the same second. Return `order_id`, `ordered_at` and
--| task: `recent` for every order, highest `recent` first. Of equals, the lower `order_id` comes first.
--| hint: Ten minutes hold a different number of rows each time, so the frame is a RANGE.
--| hint: `RANGE BETWEEN INTERVAL 10 MINUTE PRECEDING AND CURRENT ROW`
--| accept: SELECT order_id, ordered_at, (SELECT count(*) FROM orders b WHERE b.ordered_at BETWEEN a.ordered_at - INTERVAL 10 MINUTE AND a.ordered_at) AS recent FROM orders a ORDER BY recent DESC, order_id
--| reject: RANGE BETWEEN INTERVAL 10 MINUTE PRECEDING ==> ROWS BETWEEN 10 PRECEDING
--| because: Your frame holds a fixed number of orders, however long they took to arrive. The task is about a span of time.
--| reject: ORDER BY ordered_at RANGE BETWEEN INTERVAL 10 MINUTE PRECEDING AND CURRENT ROW ==> PARTITION BY time_bucket(INTERVAL 10 MINUTE, ordered_at)
--| because: Fixed buckets cut a rush in two. Each order has its own ten minutes, which end when it is placed.
--| reject: ORDER BY ordered_at RANGE ==> PARTITION BY ordered_at::DATE ORDER BY ordered_at RANGE
--| because: Your count starts again at midnight. The ten minutes before 00:02 include the end of the day before.
SELECT order_id, ordered_at,
       count(*) OVER (
           ORDER BY ordered_at
           RANGE BETWEEN INTERVAL 10 MINUTE PRECEDING AND CURRENT ROW
       ) AS recent
FROM orders
ORDER BY recent DESC, order_id;

--| exercise: 10.3
--| title: Every hour, even empty ones
--| task: A row of `orders` is large if its `basket_minor` is at least 12000. For each of the 24 hours of
--| task: 2026-09-14, earliest first, return the timestamp at which it starts as `hour`, the number of
--| task: large orders whose `ordered_at` is in it as `large`, and the sum of their `basket_minor` as
--| task: `total`. An hour with none has 0 in both columns.
--| hint: Make the hours with `generate_series`, from one `TIMESTAMP` to another, and LEFT JOIN the orders to them.
--| hint: The condition on the basket belongs in ON. Count a column of `orders`, and put `coalesce` around the sum.
--| accept: generate_series(TIMESTAMP '2026-09-14 00:00:00', TIMESTAMP '2026-09-14 23:00:00', ==> range(TIMESTAMP '2026-09-14', TIMESTAMP '2026-09-15',
--| reject: count(order_id) ==> count(*)
--| because: The left join keeps one row for an hour with no large order, and you count that row as an order.
--| reject: AND basket_minor ==> WHERE basket_minor
--| because: The hours without a large order are missing. If you made them, remember that WHERE runs after the join, and drops the rows that found no partner.
--| reject: coalesce(sum(basket_minor), 0) ==> sum(basket_minor)
--| because: The sum of no values is NULL, and the task asks for 0.
SELECT hour, count(order_id) AS large, coalesce(sum(basket_minor), 0) AS total
FROM generate_series(TIMESTAMP '2026-09-14 00:00:00',
                     TIMESTAMP '2026-09-14 23:00:00',
                     INTERVAL 1 HOUR) AS hours(hour)
LEFT JOIN orders ON date_trunc('hour', ordered_at) = hour AND basket_minor >= 12000
GROUP BY hour
ORDER BY hour;

--| exercise: 10.4
--| title: Streaks of failures
--| task: Take each workflow's `runs` in order of `createdAt`, on all branches together. A streak is an
--| task: unbroken series of failures (`conclusion` is `failure`): a run with any other conclusion ends it,
--| task: and so does the end of the data. For each streak of at least two runs, return the `workflowName`, the
--| task: `createdAt` of its first run as `began`, and the number of runs in it as `failed`. Sort by
--| task: `workflowName`, then by `began`.
--| hint: An island starts wherever a run's conclusion differs from that of the workflow's previous run.
--| hint: Mark those runs, count the marks so far within the workflow, and only then keep the failures and group them.
--| accept: SELECT workflowName, min(createdAt) AS began, count(*) AS failed FROM (SELECT *, row_number() OVER (PARTITION BY workflowName ORDER BY createdAt) - row_number() OVER (PARTITION BY workflowName, conclusion ORDER BY createdAt) AS island FROM runs) WHERE conclusion = 'failure' GROUP BY workflowName, island HAVING failed > 1 ORDER BY 1, 2
--| reject: FROM runs ==> FROM runs WHERE conclusion = 'failure'
--| because: All of a workflow's failures have become one streak. The windows must see the other runs, because those are what end a streak.
--| reject: FROM runs ==> FROM runs WHERE conclusion <> 'cancelled'
--| because: A cancelled run ends a streak too.
--| reject: HAVING failed >= 2 ==> HAVING failed >= 1
--| because: The task asks only for streaks of at least two runs.
WITH marked AS (
    SELECT workflowName, createdAt, conclusion,
           conclusion IS DISTINCT FROM
               lag(conclusion) OVER (PARTITION BY workflowName ORDER BY createdAt) AS starts
    FROM runs
), numbered AS (
    SELECT *,
           count(*) FILTER (starts) OVER (PARTITION BY workflowName ORDER BY createdAt) AS island
    FROM marked
)
SELECT workflowName, min(createdAt) AS began, count(*) AS failed
FROM numbered
WHERE conclusion = 'failure'
GROUP BY workflowName, island
HAVING failed >= 2
ORDER BY workflowName, began;

--| exercise: 10.5
--| title: The tariff in force
--| task: The table `tariffs` has the courier's prices. An order with a given `priority_flag` costs
--| task: `cost_minor`, from the moment `valid_from` itself until that flag's next tariff begins. For every
--| task: row of `orders`, by `order_id`, return the `order_id` and the `cost_minor` that held at its
--| task: `ordered_at`, or NULL if its flag had no tariff yet.
--| hint: The join needs an equality for the flag and an inequality for the time.
--| hint: `ASOF LEFT JOIN` keeps the orders that are older than their first tariff.
--| accept: SELECT order_id, (SELECT arg_max(cost_minor, valid_from) FROM tariffs t WHERE t.priority_flag = o.priority_flag AND valid_from <= ordered_at) AS cost_minor FROM orders o ORDER BY order_id
--| reject: ASOF LEFT JOIN ==> ASOF JOIN
--| because: The orders that came before their flag's first tariff are missing. An inner join drops a row that has no partner.
--| reject: >= ==> >
--| because: A tariff already holds at the very moment of its `valid_from`.
--| reject: ASOF LEFT JOIN ==> LEFT JOIN
--| because: An ordinary join pairs an order with every earlier tariff. Only the latest of them holds.
SELECT order_id, cost_minor
FROM orders
ASOF LEFT JOIN tariffs
    ON orders.priority_flag = tariffs.priority_flag AND ordered_at >= valid_from
ORDER BY order_id;

--| exercise: 10.6
--| title: From columns to a log
--| task: Make a log of the `jobs` whose `conclusion` is not `success`, with three rows for each. Return
--| task: the job's `id`, the text `queued`, `started` or `stopped` as `event`, and that event's time
--| task: (`created_at`, `started_at` and `completed_at`, in that order) as `happened`. A job that never
--| task: started still has its `started` row, with NULL for the time. Sort by `id`, then alphabetically
--| task: by `event`.
--| hint: Only the spelling of UNPIVOT that follows a table in FROM can keep NULLs.
--| hint: `UNPIVOT INCLUDE NULLS (happened FOR event IN (created_at AS queued, ...))`
--| accept: SELECT id, unnest(['queued', 'started', 'stopped']) AS event, unnest([created_at, started_at, completed_at]) AS happened FROM jobs WHERE conclusion <> 'success' ORDER BY id, event
--| reject: UNPIVOT INCLUDE NULLS ==> UNPIVOT
--| because: The jobs that never started have lost a row. Unless you tell it otherwise, UNPIVOT makes no row for a NULL.
--| reject: created_at AS queued, started_at AS started, completed_at AS stopped ==> created_at, started_at, completed_at
--| because: Your events have the names of the columns. The task gives them names of their own.
SELECT id, event, happened
FROM jobs
UNPIVOT INCLUDE NULLS (
    happened FOR event IN (
        created_at AS queued, started_at AS started, completed_at AS stopped
    )
)
WHERE conclusion <> 'success'
ORDER BY id, event;

--| exercise: 10.7
--| title: Counts with totals
--| task: Count the `orders` by day and zone, with totals. Return `day` (the date of `ordered_at`), `zone`
--| task: and the count as `placed`. The zone is `near` if `distance_km` is under 20, `far` if it is 20 or
--| task: more, and `unknown` if it is NULL. There is a row for each day and zone that has orders, a row
--| task: for each day with the zone `all`, and one row for everything, with NULL for the day and the zone
--| task: `all`. The rows may come in any order.
--| hint: Work out each order's day and zone in a CTE, then group by a ROLLUP of the two.
--| hint: `grouping(...)` is 1 in the rows that total over that column.
--| accept: ROLLUP (day, reach) ==> GROUPING SETS ((day, reach), (day), ())
--| reject: CASE WHEN grouping(reach) = 1 THEN 'all' ELSE coalesce(reach, 'unknown') END ==> coalesce(reach, 'all')
--| because: The orders with no distance are labelled as a total. A NULL in the data and the NULL of a total look alike, so you need another way to tell them apart.
--| reject: ROLLUP (day, reach) ==> ROLLUP (reach, day)
--| because: You have a subtotal for each zone, and the task wants one for each day. ROLLUP drops its columns from the right.
--| reject: WHEN distance_km >= 20 THEN ==> ELSE
--| because: An order with no distance has been given a zone. A comparison with NULL is not true, so it falls through to ELSE.
WITH zoned AS (
    SELECT ordered_at::DATE AS day,
           CASE WHEN distance_km < 20 THEN 'near' WHEN distance_km >= 20 THEN 'far' END AS reach
    FROM orders
)
SELECT day,
       CASE WHEN grouping(reach) = 1 THEN 'all' ELSE coalesce(reach, 'unknown') END AS zone,
       count(*) AS placed
FROM zoned
GROUP BY ROLLUP (day, reach);

--| exercise: 10.8
--| title: Alerts with a quiet period
--| task: Give each workflow in `runs` its own alerts. Its first failure (`conclusion` is `failure`) sends
--| task: one, at that run's `createdAt`. The next is sent by its first failure that is created at least
--| task: two hours after its previous alert, and so on. For each alert, return the `workflowName`, the
--| task: alert's number `n` within the workflow, from 1, and its time as `sent`. Sort by
--| task: `workflowName`, then by `n`. A workflow that never failed has no rows.
--| hint: The first part of a recursive query may give several rows: here, one for each workflow that failed.
--| hint: In the second part, join on the workflow as well as on the time, and group by the workflow and `n`.
--| accept: SELECT alerts.workflowName, n + 1, min(createdAt) FROM alerts JOIN failed ON failed.workflowName = alerts.workflowName AND createdAt >= sent + INTERVAL 2 HOUR GROUP BY alerts.workflowName, n ==> SELECT a.workflowName, n + 1, createdAt FROM alerts a ASOF JOIN failed f ON f.workflowName = a.workflowName AND sent + INTERVAL 2 HOUR <= createdAt
--| reject: failed.workflowName = alerts.workflowName AND createdAt ==> createdAt
--| because: One workflow's failure sends another workflow's alert. Each step must stay within its workflow.
--| reject: SELECT workflowName, row_number() OVER (PARTITION BY workflowName ORDER BY createdAt) AS n, createdAt AS sent FROM (FROM runs WHERE conclusion = 'failure' QUALIFY coalesce(createdAt - lag(createdAt) OVER (PARTITION BY workflowName ORDER BY createdAt) >= INTERVAL 2 HOUR, true)) ORDER BY 1, 2
--| because: You measure the two hours from the previous failure. They run from the previous alert, which `lag` cannot see.
WITH RECURSIVE failed AS (
    SELECT workflowName, createdAt FROM runs WHERE conclusion = 'failure'
), alerts AS (
    SELECT workflowName, 1 AS n, min(createdAt) AS sent FROM failed GROUP BY workflowName
    UNION ALL
    SELECT alerts.workflowName, n + 1, min(createdAt)
    FROM alerts
    JOIN failed ON failed.workflowName = alerts.workflowName
               AND createdAt >= sent + INTERVAL 2 HOUR
    GROUP BY alerts.workflowName, n
)
FROM alerts
ORDER BY workflowName, n;

--| exercise: 10.9
--| title: Peak concurrency
--| task: How many jobs must each system be able to run at once? A row of `jobs` is running from its
--| task: `started_at` up to, but not including, its `completed_at`. Leave out the jobs that never started.
--| task: For each system, alphabetically, return the part of `runner_name` before the `-` as `os`, the
--| task: highest number of jobs running at one moment as `peak`, and the last time that a job's start
--| task: left that many running as `reached`.
--| hint: Turn each job into two events: its start adds 1, and its end takes 1 away.
--| hint: A running sum of the events is the number of jobs running. All the events of one moment must be counted together, which the default frame does.
--| hint: Then keep one row for each system: the highest sum, and of equals the latest.
--| accept: SELECT split_part(a.runner_name, '-', 1) AS os, (SELECT count(*) FROM jobs b WHERE split_part(b.runner_name, '-', 1) = split_part(a.runner_name, '-', 1) AND b.started_at <= a.started_at AND a.started_at < b.completed_at) AS peak, a.started_at AS reached FROM jobs a WHERE a.started_at IS NOT NULL QUALIFY row_number() OVER (PARTITION BY os ORDER BY peak DESC, reached DESC) = 1 ORDER BY os
--| reject: WHERE started_at IS NOT NULL ==> WHERE true
--| because: A job that was cancelled in the queue has an end, but no start and no runner. Leave it out.
--| reject: ORDER BY happened) AS running ==> ORDER BY happened, event DESC ROWS UNBOUNDED PRECEDING) AS running
--| because: When one job ends at the very moment that another starts, you count both as running. The first no longer is.
--| reject: SELECT os, running AS peak, happened AS reached FROM levels QUALIFY row_number() OVER (PARTITION BY os ORDER BY running DESC, happened DESC) = 1 ==> SELECT os, max(running) AS peak, arg_max(happened, running) AS reached FROM levels GROUP BY os
--| because: A peak can be reached more than once, and the task asks for the last time. Your query has to choose that one among the equals.
WITH ran AS (
    SELECT split_part(runner_name, '-', 1) AS os, started_at, completed_at
    FROM jobs
    WHERE started_at IS NOT NULL
), levels AS (
    SELECT os, happened,
           sum(CASE event WHEN 'started_at' THEN 1 ELSE -1 END)
               OVER (PARTITION BY os ORDER BY happened) AS running
    FROM (UNPIVOT ran ON started_at, completed_at INTO NAME event VALUE happened)
)
SELECT os, running AS peak, happened AS reached
FROM levels
QUALIFY row_number() OVER (PARTITION BY os ORDER BY running DESC, happened DESC) = 1
ORDER BY os;

--| exercise: 10.10
--| title: The dashboard, hour by hour
--| task: What did the dashboard show? At any moment, a workflow is red if the last of its `runs` to have
--| task: ended by then (by `updatedAt`, that moment included, on any branch) has the `conclusion`
--| task: `failure`. Cancelled runs are passed over, and a workflow with no ended run is not red. For
--| task: each full hour from 12:00 on 2026-09-13 to 12:00 on 2026-09-14 (UTC, both included), earliest
--| task: first, return that moment as `hour`, and the number of red workflows (0 for none) as `red`.
--| hint: First make a row for every pair of an hour and a workflow, with a CROSS JOIN.
--| hint: An ASOF LEFT JOIN finds each pair's last run. Take the cancelled runs out before that join, and test for failure after it.
--| accept: SELECT hour, (SELECT count(*) FROM (SELECT arg_max(conclusion, updatedAt) AS state FROM runs WHERE conclusion IN ('success', 'failure') AND updatedAt <= hour GROUP BY workflowName) WHERE state = 'failure') AS red FROM (SELECT TIMESTAMPTZ '2026-09-13 12:00:00+00' + to_hours(n) AS hour FROM range(25) t(n)) ORDER BY hour
--| reject: conclusion <> 'cancelled' ==> conclusion = 'failure'
--| because: Once red, your workflows stay red. The join must see the successes too, because they end a red spell.
--| reject: WHERE conclusion <> 'cancelled' ==> WHERE true
--| because: A cancelled run hides the failure before it. The task says to pass over such runs.
--| reject: ASOF LEFT JOIN ==> ASOF JOIN
--| because: The hours before the first run ended are missing. They need a row too.
WITH ended AS (
    SELECT workflowName, updatedAt, conclusion FROM runs WHERE conclusion <> 'cancelled'
), grid AS (
    SELECT hour, workflow
    FROM generate_series(TIMESTAMPTZ '2026-09-13 12:00:00+00',
                         TIMESTAMPTZ '2026-09-14 12:00:00+00',
                         INTERVAL 1 HOUR) AS hours(hour)
    CROSS JOIN (SELECT DISTINCT workflowName AS workflow FROM runs)
)
SELECT hour, count(*) FILTER (conclusion = 'failure') AS red
FROM grid
ASOF LEFT JOIN ended ON workflow = workflowName AND hour >= updatedAt
GROUP BY hour
ORDER BY hour;
