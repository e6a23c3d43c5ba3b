-- The capstone of lesson 9, step 5.
.read sql/lib/09-parcel-tables.sql
.read sql/lib/09-parcels-before.sql
.read sql/lib/09-checked.sql

-- The folder as it was published the night before. The mark tells its files from later ones.
COPY (FROM parcels ORDER BY order_id)
TO 'out/parcels' (FORMAT parquet, PARTITION_BY (sent_on), OVERWRITE, KV_METADATA {age: 'old'});

-- What step 4 changes.
INSERT OR REPLACE INTO parcels VALUES
    (1, '2026-09-14', '2026-09-15 10:00:52', 'delivered'),
    (2, '2026-09-15', '2026-09-15 16:00:26', 'delivered'),
    (6, '2026-09-15', '2026-09-15 09:00:57', 'sent'),
    (9, '2026-09-14', '2026-09-15 06:00:16', 'sent'),
    (10, '2026-09-15', '2026-09-15 19:00:28', 'returned'),
    (15, '2026-09-15', '2026-09-15 20:00:09', 'delivered'),
    (16, '2026-09-15', '2026-09-15 21:00:37', 'sent');

--| name: loaded
FROM parcels ORDER BY order_id;

--| rule: After step 4, the parcel of each good row is in `parcels`, with the same `sent_on`.
SELECT order_id FROM checked ANTI JOIN parcels USING (order_id, sent_on) WHERE reason IS NULL;

--| exercise: 9.10
--| title: Capstone: publish
--| task: Step 5: publish. The folder `out/parcels` holds `parcels` as it was before this load, as Parquet,
--| task: partitioned by `sent_on`. Refresh the partition of each `sent_on` that occurs in a good row of
--| task: `checked`, so that it holds all of that day's rows of `parcels`. Do not write or remove the
--| task: files of any other day.
--| hint: `checked` says which days to write, and `parcels` has the rows to write.
--| hint: Filter with `sent_on IN (SELECT ...)`. Of the options for a folder that is not empty, one replaces only the files that it writes.
--| verify: SELECT order_id, sent_on, scanned_at, status,
--| verify:     filename NOT IN (SELECT file_name FROM parquet_kv_metadata('out/parcels/*/*.parquet')) AS rewritten
--| verify: FROM read_parquet('out/parcels/*/*.parquet', filename = true)
--| verify: ORDER BY ALL
--| accept: WHERE sent_on IN (SELECT sent_on FROM checked WHERE reason IS NULL) ==> SEMI JOIN (FROM checked WHERE reason IS NULL) USING (sent_on)
--| reject: OVERWRITE_OR_IGNORE ==> OVERWRITE
--| because: That option empties the whole folder first, so the days that you did not write are gone.
--| reject: sent_on IN (SELECT sent_on ==> order_id IN (SELECT order_id
--| because: A partition's file is replaced whole, so the parcels of that day that were not scanned today are lost.
--| reject: FROM checked WHERE reason IS NULL ==> FROM checked
--| because: A day that has no good row in this file has been written again.
--| reject: COPY parcels TO 'out/parcels' (FORMAT parquet, PARTITION_BY (sent_on), OVERWRITE_OR_IGNORE)
--| because: Every day has been written again. `OVERWRITE_OR_IGNORE` does not skip what is unchanged, so your query has to choose the days.
--| reject: IN (SELECT sent_on ==> >= (SELECT min(sent_on)
--| because: A day with no good row has been written again, because it lies between days that have one.
COPY (
    FROM parcels
    WHERE sent_on IN (SELECT sent_on FROM checked WHERE reason IS NULL)
) TO 'out/parcels' (FORMAT parquet, PARTITION_BY (sent_on), OVERWRITE_OR_IGNORE);
