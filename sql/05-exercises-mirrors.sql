-- An exercise of lesson 5, on two mirrors.
--| needs: server
SET TimeZone = 'UTC';

--| rule: There are orders in every hour of the day.
FROM range(24) EXCEPT SELECT hour(ordered_at) FROM 'data/orders.csv';

-- The near mirror has lost some hours, and the far one has them all.
COPY (
    SELECT order_id, hour(ordered_at) AS hour FROM 'data/orders.csv'
    QUALIFY count(*) OVER (PARTITION BY hour) % 3 > 0
) TO 'out/near' (FORMAT csv, PARTITION_BY (hour), OVERWRITE);
COPY (SELECT order_id, hour(ordered_at) AS hour FROM 'data/orders.csv')
TO 'out/far' (FORMAT csv, PARTITION_BY (hour), OVERWRITE);

--| exercise: 5.5
--| title: Failover between mirrors
--| task: Failover, file by file. Two mirrors publish `http://files.test/out/MIRROR/hour=N/data_0.csv`,
--| task: where MIRROR is `near` or `far`, and N goes from 0 to 23 with no leading zero. `near` is
--| task: preferred, but has lost some files, and `far` has them all. Return each `hour`, as an
--| task: integer and earliest first, with `url`, the full address to read it from.
--| hint: Ask `read_blob` about all 48 addresses, then keep one row for each `hour`.
--| hint: Two nested list comprehensions give a list of lists, and `flatten` makes it one.
--| hint: `arg_min(filename, filename LIKE '%/far/%')` prefers `near`, since false sorts before true.
--| types: exact
--| accept: arg_min(filename, filename LIKE '%/far/%') ==> max(filename)
--| reject: arg_min(filename, filename LIKE '%/far/%') ==> min(filename)
--| because: Every address is on `far`, which comes first in the alphabet. Use it only where `near` has no file.
SELECT hour, arg_min(filename, filename LIKE '%/far/%') AS url
FROM read_blob(flatten([
    [printf('http://files.test/out/%s/hour=%d/data_0.csv', mirror, n) FOR n IN range(24)]
    FOR mirror IN ['near', 'far']
]))
GROUP BY hour
ORDER BY hour;
