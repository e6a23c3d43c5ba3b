-- Exercises of lesson 9. The last five are in 09-parcels-*.sql.

--| exercise: 9.1
--| title: A table with constraints
--| task: Create the table `refunds`, with these columns in this order: `order_id`, `refund_no` and
--| task: `amount_minor`, all INTEGER, and `note`, a VARCHAR. An order can have several refunds, so the
--| task: primary key is `order_id` and `refund_no` together. The table must refuse a row whose
--| task: `amount_minor` is missing, zero or negative. A `note` may be missing. Add no other constraints.
--| hint: A key of two columns stands on a line of its own, after the columns.
--| hint: `amount_minor` needs two constraints, because a CHECK lets NULL through.
--| verify: SET VARIABLE test = (
--| verify:     SELECT coalesce(string_agg('(' || expression || ')', ' AND '), 'true')
--| verify:     FROM duckdb_constraints() WHERE table_name ILIKE 'refunds' AND constraint_type = 'CHECK');
--| verify: WITH tried AS (FROM query('SELECT amount_minor, (' || getvariable('test') || ') IS NOT false AS ok
--| verify:     FROM (SELECT 1 AS order_id, 1 AS refund_no, NULL::VARCHAR AS note,
--| verify:                  unnest([-1, 0, 1, 2147483647, NULL]) AS amount_minor)')),
--| verify: fields AS (SELECT lower(column_name) AS name, * FROM (DESCRIBE refunds))
--| verify: SELECT 'column ' || name AS what, concat_ws(' ', column_type, 'key ' || key) AS found FROM fields
--| verify: UNION ALL
--| verify: SELECT 'the column order', string_agg(lower(column_name), ', ' ORDER BY column_index)
--| verify: FROM duckdb_columns() WHERE table_name ILIKE 'refunds'
--| verify: UNION ALL
--| verify: SELECT 'the default amount', coalesce(nullif("default", 'NULL'), 'none')
--| verify: FROM fields WHERE name = 'amount_minor'
--| verify: UNION ALL
--| verify: SELECT 'a missing note', if("null" = 'YES', 'accepted', 'refused') FROM fields WHERE name = 'note'
--| verify: UNION ALL
--| verify: SELECT 'an amount of ' || coalesce(amount_minor::VARCHAR, 'NULL'),
--| verify:     if(ok AND (amount_minor IS NOT NULL OR "null" = 'YES'), 'accepted', 'refused')
--| verify: FROM tried, fields WHERE name = 'amount_minor'
--| verify: UNION ALL
--| verify: SELECT 'other constraints', if(count(*) > 0, 'some', 'none') FROM duckdb_constraints()
--| verify: WHERE table_name ILIKE 'refunds' AND constraint_type NOT IN ('PRIMARY KEY', 'NOT NULL')
--| verify:     AND (constraint_type <> 'CHECK'
--| verify:          OR lower(list_distinct(constraint_column_names)::VARCHAR) <> '[amount_minor]')
--| verify: ORDER BY what
--| accept: amount_minor > 0 ==> amount_minor >= 1
--| reject: NOT NULL CHECK ==> CHECK
--| because: A CHECK refuses a row only when its condition is false, and a comparison with NULL is not false.
--| reject: > 0 ==> >= 0
--| because: A refund of zero must be refused too.
--| reject: (order_id, refund_no) ==> (order_id)
--| because: With that key, the table would refuse an order's second refund.
--| reject: refund_no INTEGER, ==> refund_no INTEGER CHECK (refund_no > 0),
--| because: The table has a constraint that the task does not ask for, so it could refuse a row that should be stored.
--| reject: NOT NULL CHECK ==> NOT NULL DEFAULT 1 CHECK
--| because: With a default, an INSERT that omits `amount_minor` is accepted. A row without an amount must be refused.
--| reject: order_id INTEGER, refund_no INTEGER, ==> refund_no INTEGER, order_id INTEGER,
--| because: The columns are in another order than the task gives, and an INSERT without column names depends on that order.
CREATE TABLE refunds (
    order_id     INTEGER,
    refund_no    INTEGER,
    amount_minor INTEGER NOT NULL CHECK (amount_minor > 0),
    note         VARCHAR,
    PRIMARY KEY (order_id, refund_no)
);

-- Refunds, as another system exports them.
COPY (FROM (VALUES
    ('order_id|amount_minor'),
    ('1|1498'),
    ('2|unknown'),
    ('3|'),
    ('4|2599|by phone'),
    ('5|899'),
    ('6'),
    ('n/a|450'),
    ('8|3995'),
    ('9|89900000000')
)) TO 'out/refunds.csv' (HEADER false, QUOTE '');

--| exercise: 9.2
--| title: Keep the rejected lines
--| task: `out/refunds.csv` has a header and two columns, `order_id` and `amount_minor`, with `|` between
--| task: them. Create the table `parsed` from it, with both columns as INTEGER. A line that can't be
--| task: read that way must be left out, and recorded in `reject_errors`. An empty amount is NULL,
--| task: and its row stays.
--| hint: `CREATE TABLE parsed AS FROM read_csv(...)`. Leave nothing to the sniffer.
--| hint: You need `auto_detect`, `header`, `delim`, `columns`, and the option that keeps a record.
--| verify: CREATE TEMP TABLE IF NOT EXISTS reject_errors (csv_line VARCHAR);
--| verify: SELECT 'parsed' AS found_in, concat(order_id, '|', amount_minor) AS line,
--| verify:     typeof(order_id) LIKE '%INT%' AND typeof(amount_minor) LIKE '%INT%' AS integers
--| verify: FROM parsed
--| verify: UNION ALL
--| verify: SELECT DISTINCT 'reject_errors', csv_line, NULL FROM reject_errors
--| verify: ORDER BY ALL
--| accept: CREATE TABLE parsed (order_id INTEGER, amount_minor INTEGER); COPY parsed FROM 'out/refunds.csv' (AUTO_DETECT false, HEADER, DELIMITER '|', STORE_REJECTS true)
--| reject: store_rejects ==> ignore_errors
--| because: The right lines are left out, but nothing records them. `ignore_errors` only skips a line, and another option also keeps it in `reject_errors`.
--| reject: header = true ==> header = false
--| because: The header has been read as data, and recorded as a bad line. With the sniffer off, DuckDB has to be told that there is one.
--| reject: delim = '|' ==> delim = ','
--| because: Every line has been rejected. With the sniffer off, the delimiter is a comma unless you give another.
--| reject: amount_minor: 'INTEGER' ==> amount_minor: 'VARCHAR'
--| because: Any text is a valid VARCHAR, so the reader finds nothing wrong with an amount such as `unknown`.
--| reject: amount_minor: 'INTEGER' ==> amount_minor: 'BIGINT'
--| because: One amount is too large for an INTEGER, so its line must be rejected. A BIGINT accepts it.
CREATE TABLE parsed AS
FROM read_csv('out/refunds.csv', auto_detect = false, header = true,
              delim = '|', store_rejects = true,
              columns = {order_id: 'INTEGER', amount_minor: 'INTEGER'});

-- Amounts as people typed them into a form.
CREATE TABLE claims (order_id INTEGER PRIMARY KEY, amount VARCHAR);
INSERT INTO claims VALUES
    (1, '1498'), (2, '37.98'), (3, 'all of it'), (4, '-2599'), (5, '89900000000'), (6, NULL),
    (7, '0'), (8, '007'), (9, '2147483647'), (10, '2147483648'), (11, '+450'), (12, ' 3995'),
    (13, '1e3'), (14, '12 euros'), (15, ''), (16, '000000000699');

--| exercise: 9.3
--| title: Parse typed amounts
--| task: The table `claims` has an `order_id` and an `amount`, which is text that people typed into a
--| task: form. For every row, lowest `order_id` first, return the `order_id` and `amount_minor`. That
--| task: is the amount as an INTEGER if it is made of digits alone and fits into an INTEGER, and
--| task: otherwise NULL.
--| hint: Look at `claims` first. Some amounts can be cast and should not be, and one kind is the other way round.
--| hint: Test the text with `regexp_full_match` in a CASE, and convert it with a cast that can't fail.
--| types: exact
--| accept: regexp_full_match(amount, '[0-9]+') ==> amount NOT GLOB '*[!0-9]*'
--| reject: SELECT order_id, TRY_CAST(amount AS INTEGER) AS amount_minor FROM claims ORDER BY order_id
--| because: TRY_CAST takes whatever can be read as a number: it keeps a minus sign, and rounds decimals.
--| reject: AS INTEGER ==> AS BIGINT
--| because: An amount that is too large for an INTEGER must become NULL.
--| reject: '[0-9]+' ==> '[0-9]{1,9}'
--| because: The length of the text does not say whether it fits. The largest INTEGER has ten digits.
--| reject: regexp_full_match(amount, '[0-9]+') ==> TRY_CAST(amount AS INTEGER)::VARCHAR = amount AND amount NOT LIKE '-%'
--| because: An amount such as `007` is made of digits alone, although its number is written without the zeros.
--| reject: regexp_full_match(amount, '[0-9]+') ==> regexp_full_match(amount, '[0-9]+') AND TRY_CAST(amount AS INTEGER) > 0
--| because: `0` is made of digits and fits into an INTEGER, so it stays.
SELECT order_id,
       CASE WHEN regexp_full_match(amount, '[0-9]+')
            THEN TRY_CAST(amount AS INTEGER) END AS amount_minor
FROM claims
ORDER BY order_id;

-- A few orders of three days, and a summary that is out of date.
CREATE TABLE orders (
    order_id     INTEGER PRIMARY KEY,
    ordered_at   TIMESTAMP NOT NULL,
    basket_minor INTEGER NOT NULL
);
INSERT INTO orders VALUES
    (1, '2026-09-13 00:02:52', 1498),
    (2, '2026-09-13 12:03:26', 3798),
    (3, '2026-09-13 23:59:59', 1498),
    (4, '2026-09-14 00:00:00', 14292),
    (5, '2026-09-14 08:01:39', 2599),
    (6, '2026-09-14 13:02:34', 3145),
    (7, '2026-09-14 17:03:15', 10694),
    (8, '2026-09-14 23:59:59', 3498),
    (9, '2026-09-15 00:00:00', 3995),
    (10, '2026-09-15 09:07:07', 899);

CREATE TABLE day_totals (day DATE PRIMARY KEY, total_minor INTEGER NOT NULL, note VARCHAR);
INSERT INTO day_totals VALUES
    ('2026-09-12', 20450, NULL), ('2026-09-13', 5296, 'sale'), ('2026-09-14', 41000, NULL);

--| exercise: 9.4
--| title: Update the daily totals
--| task: The table `day_totals` has the columns `day` (its primary key), `total_minor` and `note`. Bring
--| task: it up to date: each day of `ordered_at` in the table `orders` must have a row whose
--| task: `total_minor` is the sum of that day's `basket_minor`. Notes stay as they are, and a new row
--| task: has none. Rows for days that have no orders stay too. A second run must change nothing.
--| hint: Insert the result of a GROUP BY, and say what happens when the day is already there.
--| hint: `ON CONFLICT (day) DO UPDATE SET` only the total. The row that you tried to insert is `excluded`.
--| accept: MERGE INTO day_totals t USING (SELECT ordered_at::DATE AS day, sum(basket_minor) AS total FROM orders GROUP BY 1) s ON t.day = s.day WHEN MATCHED THEN UPDATE SET total_minor = s.total WHEN NOT MATCHED THEN INSERT VALUES (s.day, s.total, NULL)
--| reject: DO UPDATE SET total_minor = excluded.total_minor ==> DO NOTHING
--| because: A day that is already in the table keeps its old total.
--| reject: = excluded.total_minor ==> = total_minor + excluded.total_minor
--| because: Adding to the stored total counts the same orders again on every run.
--| reject: INSERT OR REPLACE INTO day_totals SELECT ordered_at::DATE, sum(basket_minor), NULL FROM orders GROUP BY 1
--| because: Replacing the whole row wipes out its note.
--| reject: = excluded.total_minor ==> = excluded.total_minor WHERE excluded.total_minor > day_totals.total_minor
--| because: A stored total can be too high as well as too low.
INSERT INTO day_totals BY NAME
SELECT ordered_at::DATE AS day, sum(basket_minor) AS total_minor
FROM orders
GROUP BY day
ON CONFLICT (day) DO UPDATE SET total_minor = excluded.total_minor;

-- The second day once more: two orders are gone, two have changed, and one was missing before.
CREATE TABLE resent (
    order_id     INTEGER PRIMARY KEY,
    ordered_at   TIMESTAMP NOT NULL,
    basket_minor INTEGER NOT NULL
);
INSERT INTO resent VALUES
    (5, '2026-09-14 08:01:39', 2599),
    (6, '2026-09-14 13:02:34', 3645),
    (7, '2026-09-14 17:04:15', 10694),
    (11, '2026-09-14 20:15:40', 4298);

--| rule: Every order in `resent` is of 14 September, and is not in `orders` under another day.
FROM resent LEFT JOIN orders USING (order_id)
WHERE resent.ordered_at::DATE <> '2026-09-14' OR orders.ordered_at::DATE <> '2026-09-14';

--| exercise: 9.5
--| title: Replace one day
--| task: The shop has sent all of 2026-09-14 again. It is in the table `resent`, which has the same
--| task: columns as `orders`: `order_id`, `ordered_at` and `basket_minor`. Change `orders` so that its
--| task: rows for that day are exactly those of `resent`, and other days stay as they are. Only the
--| task: rows that you leave are graded, so it is up to you to use one statement or one transaction,
--| task: which keeps a failure from leaving the day half loaded.
--| hint: Orders have been added, changed and removed. Either replace the day, or give MERGE a clause for each case.
--| hint: `BEGIN`, a DELETE, an INSERT and `COMMIT` will do. In a MERGE, `WHEN NOT MATCHED BY SOURCE` needs an `AND`.
--| accept: BEGIN; DELETE FROM orders WHERE ordered_at::DATE = '2026-09-14'; INSERT INTO orders FROM resent; COMMIT
--| reject: INSERT OR REPLACE INTO orders FROM resent
--| because: An upsert never deletes, so an order that the shop has removed is still there.
--| reject: AND orders.ordered_at::DATE = '2026-09-14' THEN ==> THEN
--| because: The orders of the other days are not in `resent` either, and they have been deleted.
--| reject: orders.ordered_at::DATE = '2026-09-14' THEN ==> orders.ordered_at >= '2026-09-14' THEN
--| because: The orders of later days have been deleted too. The day needs an end as well as a start.
--| reject: orders.ordered_at::DATE = '2026-09-14' THEN ==> orders.ordered_at BETWEEN '2026-09-14' AND '2026-09-15' THEN
--| because: An order placed at midnight on the 15th has been deleted. BETWEEN includes both of its ends.
--| reject: BEGIN; DELETE FROM orders WHERE ordered_at::DATE = '2026-09-14'; INSERT INTO orders FROM resent
--| because: The table is as it was before. A transaction that is never committed does not last.
MERGE INTO orders
USING resent ON orders.order_id = resent.order_id
WHEN MATCHED THEN UPDATE BY NAME
WHEN NOT MATCHED THEN INSERT BY NAME
WHEN NOT MATCHED BY SOURCE AND orders.ordered_at::DATE = '2026-09-14' THEN DELETE;
