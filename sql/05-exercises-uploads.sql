-- An exercise of lesson 5, on uploads that may have failed.
--| needs: server
SET TimeZone = 'UTC';

-- The data decides which of the four uploads has failed, and which are loaded already.
SET VARIABLE lines = (SELECT count(*) FROM 'data/order_items.csv');
SET VARIABLE failed = 1 + (getvariable('lines') + 1) % 4;
COPY (SELECT 'one' AS note WHERE getvariable('failed') <> 1) TO 'out/upload-1.csv' (HEADER false);
COPY (SELECT 'two' AS note WHERE getvariable('failed') <> 2) TO 'out/upload-2.csv' (HEADER false);
COPY (SELECT 'three' AS note WHERE getvariable('failed') <> 3) TO 'out/upload-3.csv' (HEADER false);
COPY (SELECT 'four' AS note WHERE getvariable('failed') <> 4) TO 'out/upload-4.csv' (HEADER false);
CREATE TABLE loaded AS
SELECT 'http://files.test/out/upload-' || n || '.csv' AS source
FROM generate_series(1, 4) AS uploads(n)
WHERE (getvariable('lines') + n) % 3 = 0 AND n <> getvariable('failed');
RESET VARIABLE failed;
RESET VARIABLE lines;

--| exercise: 5.7
--| title: Skip the failed uploads
--| task: The files `http://files.test/out/upload-N.csv` exist for N from 1 to 4, but a failed upload
--| task: has no bytes. The table `loaded` holds, in `source`, the full address of each file that is
--| task: loaded already. Set the variable `todo` to a list of the full addresses of the files that
--| task: have some bytes and are not loaded yet, in any order. The list is what is graded.
--| hint: `read_blob` takes the four addresses, and has each file's `filename` and `size`.
--| hint: Filter its rows twice, and collect what is left with `list`, inside `SET VARIABLE todo = (...)`.
--| accept: filename NOT IN (SELECT source FROM loaded) ==> NOT EXISTS (FROM loaded WHERE source = filename)
--| reject: size > 0 ==> size IS NOT NULL
--| because: The failed upload is in your list. It exists, so only its size gives it away.
--| reject: AND filename NOT IN (SELECT source FROM loaded) ==> AND true
--| because: Your list has a file that is loaded already, so its rows would come in twice.
--| reject: filename NOT IN (SELECT source FROM loaded) ==> filename > (SELECT max(source) FROM loaded)
--| because: Files are not always loaded in order. An upload that failed may be repeated after later ones.
--| reject: generate_series(1, 4) ==> generate_series(2, 4)
--| because: The first upload may not be loaded either. Only `loaded` says which are.
--| verify: SELECT unnest(getvariable('todo')) AS url ORDER BY url
SET VARIABLE todo = (
    SELECT list(filename ORDER BY filename)
    FROM read_blob(['http://files.test/out/upload-' || n || '.csv' FOR n IN generate_series(1, 4)])
    WHERE size > 0 AND filename NOT IN (SELECT source FROM loaded)
);
