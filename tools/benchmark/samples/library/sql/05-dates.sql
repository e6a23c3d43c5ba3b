-- Dates, timestamps and intervals.
.read sql/lib/schema.sql

--| exercise: 5.1
--| task: Return the `name` and `joined` date of the members who joined in 2021, ordered by `joined`, then `name`.
--| hint: `year` takes the year from a date.
SELECT name, joined FROM members WHERE year(joined) = 2021 ORDER BY joined, name;

--| exercise: 5.2
--| task: Return the `loan_id` and `borrowed_at` of the loans taken out on 2024-03-14, at any time of day. Order by `loan_id`.
--| hint: Cast the timestamp to a date.
SELECT loan_id, borrowed_at FROM loans WHERE borrowed_at::DATE = DATE '2024-03-14' ORDER BY loan_id;

--| exercise: 5.3
--| task: For each month of 2024, return its first day as the date `month`, and the number of `loans` taken out in it. Order by `month`.
--| hint: `date_trunc` rounds a timestamp down.
SELECT date_trunc('month', borrowed_at)::DATE AS month, count(*) AS loans
FROM loans
WHERE year(borrowed_at) = 2024
GROUP BY month
ORDER BY month;

--| exercise: 5.4
--| task: For each day of the week on which books were borrowed, return its English name as `weekday` and the number of `loans`. Order from Monday onwards.
--| hint: `dayname` gives the name, and `isodow` the position.
SELECT dayname(borrowed_at) AS weekday, count(*) AS loans
FROM loans
GROUP BY weekday, isodow(borrowed_at)
ORDER BY isodow(borrowed_at);

--| exercise: 5.5
--| task: Return the `loan_id` and `days_late` of the loans returned more than 27 days after they were due. Order by `days_late`, largest first, then by `loan_id`.
--| hint: One date minus another is a number of days.
SELECT loan_id, returned - due AS days_late
FROM loans
WHERE returned - due > 27
ORDER BY days_late DESC, loan_id;

--| exercise: 5.6
--| task: For each `branch_id` in `loans`, return the average number of calendar days from borrowing to return as `mean_days`, rounded to 1 decimal. Leave out open loans, and order by `branch_id`.
--| hint: `date_diff('day', a, b)` counts the midnights between the two.
SELECT branch_id, round(avg(date_diff('day', borrowed_at::DATE, returned)), 1) AS mean_days
FROM loans
WHERE returned IS NOT NULL
GROUP BY branch_id
ORDER BY branch_id;

--| exercise: 5.7
--| task: A card expires on the last day of the month that is 18 months after the month of joining. Return each `member_id` and the date on which their first card `expires`, ordered by `member_id`.
--| hint: Add an interval, then use `last_day`.
SELECT member_id, last_day(joined + INTERVAL 18 MONTH) AS expires FROM members ORDER BY member_id;

--| exercise: 5.8
--| task: Return each date of February 2024 on which branch 1 lent nothing, as `day`, earliest first.
--| hint: Make the days with `generate_series`, and remove those that have a loan.
SELECT d::DATE AS day
FROM generate_series(DATE '2024-02-01', DATE '2024-02-29', INTERVAL 1 DAY) AS days(d)
WHERE d::DATE NOT IN (SELECT borrowed_at::DATE FROM loans WHERE branch_id = 1)
ORDER BY day;

--| exercise: 5.9
--| task: For each member with at least two loans, return the `member_id` and the `longest_gap`, in calendar days, between taking out one loan and the next. Order by `member_id`.
--| hint: `lag` gives the previous loan's date. Aggregate in an outer query.
WITH gaps AS (
    SELECT member_id,
           borrowed_at::DATE
               - lag(borrowed_at::DATE) OVER (PARTITION BY member_id ORDER BY borrowed_at, loan_id) AS gap
    FROM loans
)
SELECT member_id, max(gap) AS longest_gap
FROM gaps
WHERE gap IS NOT NULL
GROUP BY member_id
ORDER BY member_id;
