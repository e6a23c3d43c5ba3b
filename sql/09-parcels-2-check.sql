-- The capstone of lesson 9, step 2.

-- What step 1 makes of out/scans-2026-09-15.csv.
CREATE TEMP TABLE staged (id VARCHAR, sent VARCHAR, scanned VARCHAR, state VARCHAR);
INSERT INTO staged VALUES
    ('1', '2026-09-14', '2026-09-15 10:00:52', 'delivered'),
    ('2', '2026-09-15', '2026-09-15 16:00:26', 'DELIVERED'),
    ('2', '2026-09-15', '2026-09-15 08:00:26', 'sent'),
    ('3', '2026-09-11', '2026-09-15 25:61:00', 'delivered'),
    ('4', '2026-09-12', '2026-09-12 09:00:48', 'sent'),
    ('6', '2026-09-15', '2026-09-15 09:00:57', ' Sent'),
    ('6', '2026-09-15', '2026-09-15 17:00:57', 'Lost'),
    ('8', '2026-09-15', '2026-09-15 10:00:41', NULL),
    ('9', '2026-09-14', '2026-09-15 06:00:16', 'sent'),
    ('1.6', '2026-09-15', '2026-09-15 18:00:16', 'sent'),
    ('10', '2026-09-15', '2026-09-15 07:00:28', 'sent'),
    ('10', '2026-09-15', '2026-09-15 19:00:28', 'returned '),
    ('11', '2026-09-14', '2026-09-14 21:00:40', 'returned'),
    ('12', NULL, '2026-09-14 12:00:54', 'lost'),
    (NULL, '2026-09-15', NULL, 'lost'),
    ('15', '2026-09-15', '2026-09-15 11:00:09', 'sent'),
    ('30000000000', '2026-09-31', '2026-09-15 14:00:22', 'sent'),
    ('15', '2026-09-15', '2026-09-15 20:00:09', 'delivered'),
    ('8', '2026-09-15', '2026-09-15 10:00:41', NULL),
    ('16', '2026-09-15', '2026-09-15 21:00:37', 'sent');

-- Ids that the file lacks: three that can be cast but are not digits alone, and two valid edge cases.
INSERT INTO staged VALUES
    ('-17', '2026-09-15', '2026-09-15 21:10:00', 'sent'),
    ('+18', '2026-09-15', '2026-09-15 21:20:00', 'sent'),
    (' 19', '2026-09-15', '2026-09-15 21:30:00', 'sent'),
    ('020', '2026-09-15', '2026-09-15 21:40:00', 'sent'),
    ('2147483647', '2026-09-15', '2026-09-15 21:50:00', 'sent');

--| exercise: 9.7
--| title: Capstone: check
--| task: Step 2: check. Make a temporary table `checked`, with a row for each row of `staged` and these
--| task: six columns:
--| task:
--| task: - `order_id` (INTEGER) is `id`, converted, if that is made of digits alone and fits, and
--| task:   otherwise NULL.
--| task: - `sent_on` (DATE) and `scanned_at` (TIMESTAMP) are `sent` and `scanned`, converted. Each is
--| task:   NULL where its text can't be converted.
--| task: - `status` is `state` in lower case, without spaces around it.
--| task: - `raw` is the line as it stood in the file: the four fields, with `;` between them.
--| task: - `reason` is the first of these that applies, or NULL for a good row: `bad id` if `order_id`
--| task:   is NULL; `bad time` if `sent_on` or `scanned_at` is NULL; `bad status` if `status` is
--| task:   missing or is none of sent, delivered and returned.
--| hint: Use TRY_CAST three times, `regexp_full_match`, `lower` and `trim`, `concat`, and a CASE that uses the new columns' names.
--| hint: An empty field is NULL. Think what `NOT IN`, `||` and `concat_ws` each do with that.
--| verify: FROM temp.main.checked
--| verify: WHERE (SELECT CASE WHEN count(*) > 0 THEN true ELSE error('checked is a view, not a table') END
--| verify:        FROM duckdb_tables() WHERE temporary AND table_name ILIKE 'checked')
--| types: exact
--| accept: status IS NULL OR status NOT IN ==> coalesce(status, '') NOT IN
--| reject: status IS NULL OR status NOT IN ==> status NOT IN
--| because: A row with no status passes as good. `NULL NOT IN (...)` is not true, so CASE moves on.
--| reject: concat(id, ';', sent, ';', scanned, ';', state) ==> concat_ws(';', id, sent, scanned, state)
--| because: `concat_ws` skips a NULL together with its separator, so a line with an empty field comes out shorter than it was.
--| reject: concat(id, ';', sent, ';', scanned, ';', state) ==> id || ';' || sent || ';' || scanned || ';' || state
--| because: With `||`, one empty field makes the whole line NULL.
--| reject: concat(id, ';', sent, ';', scanned, ';', state) ==> id || ';' || coalesce(sent, '') || ';' || scanned || ';' || coalesce(state, '')
--| because: Any of the four fields can be empty, and with `||` that makes the whole line NULL.
--| reject: TRY_CAST(sent AS DATE) ==> CAST(sent AS DATE)
--| because: One day that does not exist stops the whole load. It should become NULL, so that its line can be set aside.
--| reject: regexp_full_match(id, '[0-9]+') ==> true
--| because: TRY_CAST rounds, so the line with the id `1.6` would pass for a scan of parcel 2.
--| reject: TEMP TABLE ==> TABLE
--| because: There is no temporary table `checked`. Without `TEMP`, a table would stay in the database file after the job.
--| reject: regexp_full_match(id, '[0-9]+') ==> id NOT LIKE '%.%'
--| because: A cast also accepts a sign or a space, as in `-17`. An id must be made of digits alone.
--| reject: TEMP TABLE ==> TEMP VIEW
--| because: A view stores no rows, so every later step would repeat the checks. The task asks for a table.
CREATE OR REPLACE TEMP TABLE checked AS
SELECT CASE WHEN regexp_full_match(id, '[0-9]+')
            THEN TRY_CAST(id AS INTEGER) END AS order_id,
       TRY_CAST(sent AS DATE) AS sent_on,
       TRY_CAST(scanned AS TIMESTAMP) AS scanned_at,
       lower(trim(state)) AS status,
       concat(id, ';', sent, ';', scanned, ';', state) AS raw,
       CASE WHEN order_id IS NULL THEN 'bad id'
            WHEN sent_on IS NULL OR scanned_at IS NULL THEN 'bad time'
            WHEN status IS NULL
                 OR status NOT IN ('sent', 'delivered', 'returned')
                 THEN 'bad status'
       END AS reason
FROM staged;
