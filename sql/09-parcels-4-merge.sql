-- The capstone of lesson 9, step 4.
.read sql/lib/09-parcel-tables.sql
.read sql/lib/09-parcels-before.sql
.read sql/lib/09-checked.sql

--| rule: A good row of `checked` lacks no value, and a parcel's good rows differ in `scanned_at`.
SELECT order_id FROM checked WHERE reason IS NULL
GROUP BY order_id, scanned_at
HAVING count(*) > 1 OR order_id IS NULL OR scanned_at IS NULL OR count(sent_on) = 0 OR count(status) = 0;

--| rule: A parcel has the same `sent_on` in `parcels` and in all its good rows.
SELECT order_id
FROM (SELECT order_id, sent_on FROM parcels UNION SELECT order_id, sent_on FROM checked WHERE reason IS NULL)
GROUP BY order_id HAVING count(*) > 1;

--| exercise: 9.9
--| title: Capstone: merge
--| task: Step 4: merge. `parcels` holds the latest scan of each parcel. Bring it up to date from the
--| task: good rows of `checked`, which are those with no `reason`. Of a parcel's good rows, only the one
--| task: with the latest `scanned_at` counts, and they never tie. Insert it if its `order_id` is new.
--| task: Otherwise it replaces the stored row only if its `scanned_at` is later than the stored one.
--| hint: First reduce the good rows to one for each `order_id`, with WHERE and QUALIFY.
--| hint: That query, in parentheses, is the source of a MERGE. `WHEN MATCHED AND ...` compares the two times.
--| accept: INSERT INTO parcels SELECT DISTINCT ON (order_id) order_id, sent_on, scanned_at, status FROM checked WHERE reason IS NULL ORDER BY order_id, scanned_at DESC ON CONFLICT DO UPDATE SET scanned_at = excluded.scanned_at, status = excluded.status WHERE excluded.scanned_at > parcels.scanned_at
--| reject: AND scan.scanned_at > parcels.scanned_at THEN ==> THEN
--| because: A scan that arrives late has overwritten a newer one. Loading an old file again would do the same.
--| reject: scan.scanned_at > ==> scan.scanned_at >=
--| because: A scan with the same time as the stored one is not later.
--| reject: WHERE reason IS NULL QUALIFY ==> QUALIFY reason IS NULL AND
--| because: If a parcel's latest row is bad, its latest good row still counts. Drop the bad rows before you choose.
--| reject: parcels.scanned_at THEN ==> parcels.scanned_at AND scan.status <> parcels.status THEN
--| because: A later scan counts even if the status is the same. Its time has to be stored.
MERGE INTO parcels
USING (
    SELECT order_id, sent_on, scanned_at, status
    FROM checked
    WHERE reason IS NULL
    QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY scanned_at DESC) = 1
) AS scan ON parcels.order_id = scan.order_id
WHEN MATCHED AND scan.scanned_at > parcels.scanned_at THEN UPDATE BY NAME
WHEN NOT MATCHED THEN INSERT BY NAME;
