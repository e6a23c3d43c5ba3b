CREATE TABLE sales AS FROM 'data/sales.csv';

--| name: long
SELECT i, item, (cents * i / 7)::FLOAT AS share FROM sales, range(500) t(i) ORDER BY i, item;

COPY sales TO 'out/sales.parquet';

--| name: sizes
SELECT 'row group ' || row_group_id || ' has ' || sum(total_compressed_size) || ' bytes' AS note
FROM parquet_metadata('out/sales.parquet') GROUP BY row_group_id;

--| exercise: 1.1
--| task: Return the `item` of each sale of at least 300 cents, in any order.
--| hint: Filter on the cents.
SELECT item FROM sales WHERE cents >= 300;

--| exercise: 1.2
--| task: Count the sales.
SELECT count(*) FROM sales;
