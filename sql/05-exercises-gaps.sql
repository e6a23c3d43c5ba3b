-- Exercises of lesson 5, on files that may be missing.
--| needs: server
SET TimeZone = 'UTC';

COPY (
    SELECT databaseId, workflowName, hour(createdAt) AS hour
    FROM 'data/runs.json' WHERE conclusion = 'failure'
) TO 'out/failures' (FORMAT csv, PARTITION_BY (hour), OVERWRITE);

--| exercise: 5.3
--| title: Files with gaps
--| task: CI publishes `http://files.test/out/failures/hour=N/data_0.csv`, for N from 0 to 23 with no
--| task: leading zero, but only if a run failed in that hour. Return each `hour` that has no
--| task: file, as an integer, earliest first.
--| hint: `read_csv` stops at the first gap. Which function has a row for each file that it finds?
--| hint: Give `read_blob` all 24 addresses. It reads the Hive key `hour` from the path too.
--| hint: Take `range(24)`, and remove the hours that were found with `EXCEPT`.
--| types: exact
--| accept: EXCEPT SELECT hour ==> EXCEPT ALL SELECT hour::INTEGER
--| reject: EXCEPT ==> INTERSECT
--| because: These are the hours that have a file. The task asks for the others.
SELECT hour FROM range(24) AS hours(hour)
EXCEPT
SELECT hour
FROM read_blob(['http://files.test/out/failures/hour=' || n || '/data_0.csv' FOR n IN range(24)])
ORDER BY hour;

CREATE MACRO links(pages) AS TABLE
SELECT filename || unnest(regexp_extract_all(content, 'href="([^"]+)"', 1)) AS url
FROM read_text(pages);

--| exercise: 5.4
--| title: URLs from an index page
--| task: Now without guessing. From the index page `http://files.test/out/failures/`, set the variable
--| task: `urls` to a list of the full addresses of those `data_0.csv` files, in any order. What
--| task: `read_csv(getvariable('urls'))` then reads is graded. The lesson's macro `links` is loaded.
--| hint: Look at the page first: `SELECT content FROM read_text('http://files.test/out/failures/')`.
--| hint: `regexp_extract_all(content, 'href="([^"]+)"', 1)` is a list of the folders, such as `hour=3/`.
--| hint: Put `filename` before each and `data_0.csv` after it, inside `SET VARIABLE urls = (SELECT ...)`.
--| accept: 'href="([^"]+)"' ==> 'href="(hour=[0-9]+/)"'
--| reject: 'href="([^"]+)"' ==> 'href="(hour=[0-9]/)"'
--| because: The hours from 10 on are missing. A folder's number can have two digits.
--| accept: SET VARIABLE urls = (SELECT list(url || 'data_0.csv') FROM links('http://files.test/out/failures/'))
--| reject: SET VARIABLE urls = (SELECT list(filename) FROM read_blob(['http://files.test/out/failures/hour=' || n || '/data_0.csv' FOR n IN range(24)]))
--| because: The addresses are right, but they were guessed. Read them from the index page.
--| verify: SELECT filename, count(*) AS failed_runs,
--| verify:     EXISTS (FROM read_json('http://files.test/_requests.json', columns = {path: 'VARCHAR'})
--| verify:             WHERE rtrim(path, '/') = '/out/failures') AS index_requested
--| verify: FROM read_csv(coalesce(getvariable('urls'), error('the variable urls is not set')))
--| verify: GROUP BY ALL ORDER BY filename
SET VARIABLE urls = (
    SELECT [filename || folder || 'data_0.csv'
            FOR folder IN regexp_extract_all(content, 'href="([^"]+)"', 1)]
    FROM read_text('http://files.test/out/failures/')
);
