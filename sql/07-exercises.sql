-- Exercises of lesson 7. The set-up builds the table history and the lesson's two files again.
--| needs: server
SET TimeZone = 'UTC';
SET enable_external_file_cache = false;
SET parquet_prefetch_column_gap = 0;

CREATE TABLE history AS
SELECT orders.* REPLACE (
    order_id + 10000 * (49 - copy) AS order_id,
    ordered_at - INTERVAL (2 * copy) DAYS AS ordered_at)
FROM 'data/orders.csv' AS orders, range(50) AS copies(copy);

COPY (FROM history ORDER BY ordered_at, order_id)
TO 'out/by-time.parquet' (COMPRESSION zstd, ROW_GROUP_SIZE 10240);
COPY (FROM history ORDER BY basket_minor, distance_km, order_id)
TO 'out/by-basket.parquet' (COMPRESSION zstd, ROW_GROUP_SIZE 10240);

--| rule: The time of an order is a whole second.
FROM 'data/orders.csv' WHERE ordered_at <> date_trunc('second', ordered_at);

--| exercise: 7.1
--| title: Row group statistics
--| task: For each row group of `out/by-time.parquet`, return its `row_group_id`, its number of rows
--| task: as `orders`, and the DATE of its greatest `ordered_at` as `latest`. Order by `row_group_id`.
--| hint: All three are in `parquet_metadata`, which has a row for each column of each row group.
--| hint: Keep `path_in_schema = 'ordered_at'`. Look at `row_group_num_rows` and `stats_max_value`.
--| types: exact
--| accept: stats_max_value::TIMESTAMP::DATE ==> left(stats_max_value, 10)::DATE
--| reject: stats_max_value ==> stats_min_value
--| because: That is the day on which each row group begins.
--| reject: stats_max_value::TIMESTAMP::DATE ==> stats_max_value
--| because: The statistics are text, and this one includes the time of day. The task asks for a DATE.
SELECT row_group_id, row_group_num_rows AS orders,
       stats_max_value::TIMESTAMP::DATE AS latest
FROM parquet_metadata('out/by-time.parquet')
WHERE path_in_schema = 'ordered_at'
ORDER BY row_group_id;

--| exercise: 7.2
--| title: Be the optimizer
--| task: Be the optimizer. For each file in `out/by-*.parquet`, return `file_name`, its number of
--| task: `row_groups`, and `must_read`, how many of them could hold a row with `basket_minor >= 10000`,
--| task: going by their statistics. Sort by `file_name`. Check yourself with `EXPLAIN ANALYZE`.
--| hint: A row group can be skipped if even its greatest `basket_minor` is too small.
--| hint: The statistics are text, and as text `'999'` is greater than `'10000'`.
--| hint: Count with `FILTER (stats_max_value::BIGINT >= 10000)`, over that one column's rows.
--| accept: stats_max_value::BIGINT >= 10000 ==> NOT stats_max_value::DOUBLE < 10000
--| reject: stats_max_value::BIGINT >= 10000 ==> stats_max_value >= '10000'
--| because: You have compared text, one character at a time, and so '1098' counts as more than '10000'.
--| reject: stats_max_value ==> stats_min_value
--| because: That counts the row groups in which every row matches. A group must be read if even one row could.
SELECT file_name, count(*) AS row_groups,
       count(*) FILTER (stats_max_value::BIGINT >= 10000) AS must_read
FROM parquet_metadata('out/by-*.parquet')
WHERE path_in_schema = 'basket_minor'
GROUP BY file_name
ORDER BY file_name;

--| exercise: 7.3
--| title: Lay out a file for one filter
--| task: The couriers keep asking for orders with `distance_km > 30`. Write all the rows and columns of
--| task: `history` to `out/couriers.parquet`, with `ROW_GROUP_SIZE 10240`, so that those orders lie
--| task: together in at most half of the row groups. The file is what is graded.
--| hint: Rows go into row groups in the order in which `COPY` gets them.
--| hint: `COPY (FROM history ORDER BY ...) TO 'out/couriers.parquet' (ROW_GROUP_SIZE 10240)`
--| verify: WITH saved AS (FROM 'out/couriers.parquet')
--| verify: SELECT (SELECT count(*) FROM saved) AS orders,
--| verify:     (SELECT count(*) FROM (
--| verify:         FROM history EXCEPT (FROM history WHERE false UNION ALL BY NAME FROM saved))) AS orders_lost,
--| verify:     count(*) AS row_groups,
--| verify:     2 * count(*) FILTER (stats_max_value::DOUBLE > 30) <= count(*) AS in_half_the_groups
--| verify: FROM parquet_metadata('out/couriers.parquet') WHERE path_in_schema = 'distance_km'
--| accept: ORDER BY distance_km, order_id ==> ORDER BY distance_km DESC
--| reject: ORDER BY distance_km, order_id ==> ORDER BY order_id
--| because: Every row group still has some distant orders in it. What decides which rows share a group?
--| reject: FROM history ==> FROM history WHERE distance_km > 30
--| because: The file must keep every order. Only their places in it may change.
--| reject: (ROW_GROUP_SIZE 10240) ==> (FORMAT parquet)
--| because: With the default size, all these rows fit in one row group, and there is nothing to skip.
COPY (FROM history ORDER BY distance_km, order_id)
TO 'out/couriers.parquet' (ROW_GROUP_SIZE 10240);

--| exercise: 7.4
--| title: Partition and sort
--| task: Lay out `history` for a report that asks for one `month` (the number of the month of
--| task: `ordered_at`) and for large baskets. Write all its columns under `out/report` as Parquet,
--| task: with `ROW_GROUP_SIZE 10240`, in folders named `month=N`, so that the `basket_minor` ranges of a
--| task: file's row groups do not overlap, except at their ends. The files are what is graded.
--| hint: Two tools at once: folders for one filter, and the order of the rows for the other.
--| hint: Add `month(ordered_at) AS month`, then use the options `PARTITION_BY` and `ORDER_BY`.
--| verify: WITH saved AS (
--| verify:     FROM read_parquet('out/report/month=*/*.parquet', hive_types = {'month': BIGINT})),
--| verify: wanted AS (SELECT *, month(ordered_at) AS month FROM history),
--| verify: groups AS (
--| verify:     SELECT file_name, row_group_id, row_group_num_rows AS size,
--| verify:         stats_min_value::BIGINT AS low, stats_max_value::BIGINT AS high
--| verify:     FROM parquet_metadata('out/report/month=*/*.parquet')
--| verify:     WHERE path_in_schema = 'basket_minor')
--| verify: SELECT (SELECT count(*) FROM saved) AS orders,
--| verify:     (SELECT count(*) FROM (
--| verify:         FROM wanted EXCEPT (FROM wanted WHERE false UNION ALL BY NAME FROM saved))) AS orders_lost,
--| verify:     (SELECT max(size) BETWEEN 8193 AND 12287 FROM groups) AS row_group_size_fits,
--| verify:     count(*) AS overlapping_groups
--| verify: FROM groups a JOIN groups b ON a.file_name = b.file_name
--| verify:     AND a.row_group_id < b.row_group_id AND a.low < b.high AND b.low < a.high
--| accept: ORDER_BY (basket_minor) ==> ORDER_BY (basket_minor DESC, order_id)
--| reject: ORDER_BY (basket_minor) ==> ORDER_BY (ordered_at)
--| because: The folders are right, but within a file every row group has both small and large baskets.
--| reject: ROW_GROUP_SIZE 10240 ==> COMPRESSION zstd
--| because: With the default size, each month is a single row group, and there is nothing to skip within it.
COPY (SELECT *, month(ordered_at) AS month FROM history) TO 'out/report'
(FORMAT parquet, ROW_GROUP_SIZE 10240, OVERWRITE,
 PARTITION_BY (month), ORDER_BY (basket_minor));

--| exercise: 7.5
--| title: Pay by the byte
--| task: You pay by the byte. A weekly report reads `http://files.test/out/by-basket.parquet` with
--| task: `WHERE strftime(ordered_at, '%G-W%V') = '2026-W36'`, which is the week from Monday 31 August
--| task: to Sunday 6 September 2026. Create a table `report` with one row for that week: `orders`,
--| task: their number, and `total`, the sum of `basket_minor`. Read over HTTP, from that file or from
--| task: `by-time.parquet` beside it, and fetch at most 150,000 bytes.
--| hint: Two things must change before DuckDB can skip a row group: the file and the filter.
--| hint: Compare the bare column with two constants: the week's start, and the next week's.
--| hint: `WHERE ordered_at >= '2026-08-31' AND ordered_at < '2026-09-07'`, on `by-time.parquet`.
--| verify: SELECT *, (
--| verify:     SELECT CASE WHEN sum(bytes) BETWEEN 1 AND 150000 THEN true ELSE error(format(
--| verify:         'the server sent {:,} bytes, and the task allows 1 to 150,000',
--| verify:         coalesce(sum(bytes), 0)::BIGINT)) END
--| verify:     FROM read_json('http://files.test/_requests.json', columns = {bytes: 'BIGINT'})
--| verify: ) AS over_http_within_budget,
--| verify:     EXISTS (FROM duckdb_tables() WHERE table_name ILIKE 'report') AS is_table
--| verify: FROM report
--| accept: < '2026-09-07' ==> <= '2026-09-06 23:59:59'
--| reject: < '2026-09-07' ==> <= '2026-09-06'
--| because: A date alone means the midnight at which that day begins, so nearly all of Sunday is missing.
--| reject: < '2026-09-07' ==> <= '2026-09-07'
--| because: An order at exactly midnight on 7 September belongs to the next week.
--| reject: 'http://files.test/out/by-time.parquet' ==> 'out/by-time.parquet'
--| because: This reads the file from disk. The task is about what a server sends, so read it over HTTP.
--| reject: 'http://files.test/out/by-time.parquet' ==> 'http://files.test/out/by-basket.parquet'
--| because: Too many bytes. A row group is skipped only if the file is sorted by the column that you filter on, and the filter leaves that column bare.
--| reject: CREATE TABLE ==> CREATE VIEW
--| because: A view stores no rows, so every query of `report` would fetch the bytes again. The task asks for a table.
CREATE TABLE report AS
SELECT count(*) AS orders, sum(basket_minor) AS total
FROM 'http://files.test/out/by-time.parquet'
WHERE ordered_at >= '2026-08-31' AND ordered_at < '2026-09-07';
