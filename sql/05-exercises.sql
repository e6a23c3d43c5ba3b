-- Exercises of lesson 5. The set-up publishes the files that the tasks name.
--| needs: server
SET TimeZone = 'UTC';

COPY (
    SELECT order_id, product, line_total_minor / 100 FROM 'data/order_items.csv'
    ORDER BY order_id, line_number
) TO 'out/sales.txt' (FORMAT csv, HEADER false, DELIMITER '|');

--| exercise: 5.1
--| title: A file with no header
--| task: `http://files.test/out/sales.txt` has no header. Its fields, separated by `|`, are an order
--| task: id, a product and an amount with up to two decimals. Return each `product` with its `revenue`,
--| task: the exact sum of its amounts, as a DECIMAL. Sort by `product`.
--| hint: Left to guess, DuckDB reads the amounts as DOUBLE. Give `read_csv` the structure.
--| hint: `columns = {'order_id': 'BIGINT', 'product': 'VARCHAR', 'amount': 'DECIMAL(10, 2)'}`
--| accept: DECIMAL(10, 2) ==> DECIMAL(18, 2)
--| reject: DECIMAL(10, 2) ==> DOUBLE
--| because: `revenue` is a sum of DOUBLEs, which hold most amounts only roughly. Read the amounts as a DECIMAL.
--| reject: header = false ==> header = true
--| because: One sale is missing. The file's first line is data, and was taken for a header.
--| tolerance: 0
--| types: exact
SELECT product, sum(amount) AS revenue
FROM read_csv('http://files.test/out/sales.txt', delim = '|', header = false,
    columns = {'order_id': 'BIGINT', 'product': 'VARCHAR', 'amount': 'DECIMAL(10, 2)'})
GROUP BY product
ORDER BY product;

COPY (SELECT *, strftime(ordered_at, '%H') AS hour FROM 'data/orders.csv')
TO 'out/hourly' (FORMAT csv, PARTITION_BY (hour), OVERWRITE);

--| exercise: 5.2
--| title: Five hourly files
--| task: The shop publishes a file for each hour, `http://files.test/out/hourly/hour=HH/data_0.csv`,
--| task: where HH always has two digits. Read the hours from 08 to 12, both included. Return each
--| task: `hour`, as an INTEGER, with its number of `orders` (each row of a file is one order),
--| task: earliest first.
--| hint: Build the five addresses with a list comprehension. `hour` comes from the path.
--| hint: `printf('%02d', n)` pads a number, and `generate_series(8, 12)` includes both ends.
--| types: exact
--| accept: generate_series(8, 12) ==> range(8, 13)
--| reject: generate_series(8, 12) ==> range(8, 12)
--| because: Hour 12 is missing. `range` stops before its end.
--| reject: hour::INTEGER AS hour ==> hour
--| because: `hour` is text, because a folder's name such as `08` has a leading zero. Cast it.
SELECT hour::INTEGER AS hour, count(*) AS orders
FROM read_csv([
    printf('http://files.test/out/hourly/hour=%02d/data_0.csv', n) FOR n IN generate_series(8, 12)
])
GROUP BY ALL
ORDER BY hour;

COPY (FROM 'data/order_items.csv') TO 'out/items-export' (FORMAT csv, COMPRESSION zstd);

--| exercise: 5.6
--| title: A compressed file with no suffix
--| task: `http://files.test/out/items-export` is a CSV file with a header, compressed with zstd. Return
--| task: each `product` with `units`, the sum of the file's column `quantity`. Sort by `product`.
--| hint: The name has no ending, so DuckDB can guess neither the format nor the compression.
--| hint: Call `read_csv` yourself, and give it the option `compression`.
--| accept: compression = 'zstd' ==> compression = 'zstd', header = true, delim = ','
--| reject: sum(quantity) ==> count(quantity)
--| because: This counts the lines of the file, but one line can hold several units.
SELECT product, sum(quantity) AS units
FROM read_csv('http://files.test/out/items-export', compression = 'zstd')
GROUP BY product
ORDER BY product;
