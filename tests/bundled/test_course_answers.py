"""An alternative answer to every bundled exercise, based on its task and not on its solution.

A rejection means either a false rejection by the grader or an underspecified task.
"""

import re
from textwrap import dedent

from conftest import Course

ANSWERS = {
    "1.1": """
        FROM runs SELECT workflowName, headBranch, createdAt WHERE conclusion = 'failure'
        QUALIFY row_number() OVER (ORDER BY createdAt DESC) <= 10 ORDER BY 3 DESC
    """,
    "1.2": """
        SELECT count(*) AS orders, sum((distance_km IS NULL)::INT) AS missing
        FROM read_csv('data/orders.csv')
    """,
    "1.3": """
        SELECT event, count(*) AS total,
               round(avg(CASE conclusion WHEN 'success' THEN 100 ELSE 0 END), 1) AS success_pct
        FROM runs GROUP BY 1 ORDER BY 3, 1
    """,
    "1.4": """
        SET TimeZone = 'Europe/Paris';
        SELECT createdAt::DATE AS day, count(*) AS runs,
               count_if(hour(createdAt) NOT BETWEEN 9 AND 17) AS after_hours
        FROM runs GROUP BY 1 ORDER BY 1
    """,
    "1.5": """
        SELECT * FROM (
            SELECT workflowName, j.name AS job, count(*) AS times,
                   count_if(j.conclusion = 'failure') AS failures
            FROM runs r, 'data/jobs.json' j WHERE j.run_id = r.databaseId GROUP BY 1, 2
        ) WHERE failures > 0 ORDER BY failures DESC, workflowName, job
    """,
    "2.1": """
        SELECT attempt, conclusion, createdAt, databaseId, event, headBranch,
               headSha[:7] AS headSha, workflowName
        FROM runs ORDER BY createdAt DESC FETCH FIRST 3 ROWS ONLY
    """,
    "2.2": """
        SELECT priority_flag, sum(basket_minor) AS basket_minor,
               sum(shipping_fee_minor) AS shipping_fee_minor
        FROM 'data/orders.csv' GROUP BY 1 ORDER BY 1
    """,
    "2.3": """
        SELECT DISTINCT ON (workflowName) workflowName, conclusion, createdAt
        FROM runs ORDER BY workflowName, createdAt DESC
    """,
    "2.4": """
        SELECT headBranch,
               count_if(workflowName = 'CI' AND conclusion = 'failure') AS CI,
               count_if(workflowName = 'Docs' AND conclusion = 'failure') AS Docs,
               count_if(workflowName = 'E2E' AND conclusion = 'failure') AS E2E
        FROM runs WHERE day(createdAt) = 13 GROUP BY 1 ORDER BY 1
    """,
    "2.5": """
        SELECT f.workflowName, count(*) AS waits, max(s.createdAt - f.createdAt) AS longest
        FROM (FROM runs WHERE conclusion = 'failure') f
        ASOF JOIN (FROM runs WHERE conclusion = 'success') s
            ON f.workflowName = s.workflowName AND f.createdAt < s.createdAt
        GROUP BY 1 ORDER BY 1
    """,
    "3.1": """
        SELECT list_first(labels) AS os, count(id) AS jobs, max(array_length(steps)) AS most_steps
        FROM jobs GROUP BY 1 ORDER BY 1
    """,
    "3.2": """
        SELECT step, count(*) AS failures
        FROM (SELECT unnest([s.name FOR s IN steps IF s.conclusion = 'failure']) AS step FROM jobs)
        GROUP BY 1 ORDER BY 2 DESC, 1
    """,
    "3.3": """
        SELECT j.conclusion, count(DISTINCT id) AS jobs,
               count(DISTINCT id) FILTER (s.name = 'Save cache') AS cache_misses
        FROM jobs j LEFT JOIN unnest(steps) t(s) ON true GROUP BY 1 ORDER BY 1
    """,
    "3.4": """
        WITH top AS (
            SELECT labels[1] AS os, s.name AS step,
                   sum(date_diff('second', s.started_at, s.completed_at)) AS total
            FROM jobs, unnest(steps) t(s) GROUP BY 1, 2
            QUALIFY row_number() OVER (PARTITION BY os ORDER BY total DESC, step) <= 3
        )
        SELECT os, array_agg(step ORDER BY total DESC, step) AS slowest
        FROM top GROUP BY 1 ORDER BY 1
    """,
    "3.5": """
        SELECT coalesce(list_sort([
                   {'took': -epoch(s.completed_at - s.started_at), 'n': s.number, 'name': s.name}
                   FOR s IN steps IF s.completed_at IS NOT NULL
               ])[1].name, '(none)') AS step, count(*) AS jobs
        FROM jobs GROUP BY 1 ORDER BY 2 DESC, 1
    """,
    "4.1": """
        SELECT count(*) AS runs,
               sum(date_diff('second', strptime(created, '%d/%m/%Y %H:%M'), createdAt))
                   AS seconds_lost
        FROM 'out/runs-fr.csv' JOIN runs ON id = databaseId
    """,
    "4.2": """
        SELECT count(*) AS jobs, count_if(conclusion = 'failure') AS failures
        FROM 'out/jobs/os=windows-latest/*.parquet'
    """,
    "4.3": """
        WITH counts AS (UNPIVOT (SELECT count(COLUMNS(*)) FROM 'data/*.json') ON COLUMNS(*))
        SELECT n AS row_count, count(*) AS column_count,
               list_sort(list(name) FILTER (value = n)) AS never_null
        FROM counts, (SELECT count(*) AS n FROM 'data/*.json') GROUP BY n
    """,
    "4.4": """
        CREATE TABLE failed AS SELECT labels[1] AS os, * FROM jobs WHERE conclusion = 'failure';
        COPY failed TO 'out/failed' (FORMAT 'parquet', CODEC 'zstd', PARTITION_BY os)
    """,
    "4.5": """
        SELECT strptime(ordered[:10], '%d/%m/%Y')::DATE AS day,
               count_if(d IS NULL) AS unknown, max(d) AS longest_km
        FROM (SELECT ordered, try_cast(replace(km, ',', '.') AS DOUBLE) AS d
              FROM read_csv('out/orders-fr.csv', all_varchar = true))
        GROUP BY 1 ORDER BY 1
    """,
    "5.1": """
        SELECT column1 AS product, sum(column2::DECIMAL(12, 2)) AS revenue
        FROM read_csv('http://files.test/out/sales.txt',
                      delim = '|', header = false, all_varchar = true)
        GROUP BY 1 ORDER BY 1
    """,
    "5.2": """
        SELECT hour::INTEGER AS hour, count(*) AS orders
        FROM read_csv(list_transform(['08', '09', '10', '11', '12'],
                      lambda h: 'http://files.test/out/hourly/hour=' || h || '/data_0.csv'))
        GROUP BY 1 ORDER BY 1
    """,
    "5.3": """
        SELECT hour FROM range(24) t(hour), read_text('http://files.test/out/failures/')
        WHERE NOT contains(url_decode(content), 'hour=' || hour || '/') ORDER BY 1
    """,
    "5.4": """
        SET VARIABLE urls = (
            SELECT [filename || 'hour=' || h || '/data_0.csv'
                    FOR h IN regexp_extract_all(content, '>hour=(\\d+)', 1)]
            FROM read_text('http://files.test/out/failures/')
        )
    """,
    "5.5": """
        CREATE MACRO address(m, h) AS format('http://files.test/out/{}/hour={}/data_0.csv', m, h);
        SELECT h AS hour, coalesce(filename, address('far', h)) AS url
        FROM range(24) t(h)
        LEFT JOIN read_blob([address('near', n) FOR n IN range(24)])
            ON filename = address('near', h)
        ORDER BY 1
    """,
    "6.1": """
        SELECT doc::JSON ->> '$.labels[0]' AS os, count(*) AS jobs,
               count_if((doc::JSON ->> 'conclusion') = 'failure') AS failures
        FROM raw GROUP BY 1 ORDER BY 1
    """,
    "6.2": """
        SELECT doc.labels[1]::VARCHAR AS os,
               max(epoch(doc.started_at::TIMESTAMPTZ - doc.created_at::TIMESTAMPTZ))::INT
                   AS longest_wait
        FROM raw WHERE doc.created_at::VARCHAR >= '2026-09-14' GROUP BY 1 ORDER BY 1
    """,
    "6.3": """
        SELECT file, column_name FROM infer_schema('out/ci-*.parquet'), unnest(filenames) t(file)
        WHERE type LIKE 'TIMESTAMP WITH%' ORDER BY ALL
    """,
    "6.4": """
        SELECT doc.conclusion::VARCHAR AS conclusion, count(*) AS jobs,
               sum(variant_array_length(doc.steps)) AS steps,
               sum(len([s FOR s IN doc.steps::VARIANT[] IF s.conclusion::VARCHAR = 'skipped']))
                   AS skipped
        FROM raw GROUP BY 1 ORDER BY 1
    """,
    "6.5": """
        COPY (
            SELECT id AS job_id, steps[i].name::VARCHAR AS step,
                   steps[i].started_at::TIMESTAMP AS started_at,
                   steps[i - 1].name::VARCHAR AS previous
            FROM (SELECT doc.id::BIGINT AS id, doc.steps::VARIANT[] AS steps FROM raw
                  WHERE doc.conclusion::VARCHAR = 'failure'),
                 generate_series(1, len(steps)) t(i)
        ) TO 'out/steps.parquet'
    """,
    "7.1": """
        SELECT row_group_id, num_values AS orders, stats_max[:10]::DATE AS latest
        FROM parquet_metadata('out/by-time.parquet') WHERE path_in_schema = 'ordered_at' ORDER BY 1
    """,
    "7.2": """
        SELECT file_name, max(row_group_id) + 1 AS row_groups,
               count_if(stats_max::INT > 9999) AS must_read
        FROM parquet_metadata(['out/by-time.parquet', 'out/by-basket.parquet'])
        WHERE path_in_schema = 'basket_minor' GROUP BY 1 ORDER BY 1
    """,
    "7.3": """
        COPY (SELECT distance_km, * EXCLUDE (distance_km) FROM history
              ORDER BY coalesce(distance_km > 30, false) DESC, order_id)
        TO 'out/couriers.parquet' (ROW_GROUP_SIZE 10240)
    """,
    "7.4": """
        COPY (SELECT strftime(ordered_at, '%m') AS month, * FROM history) TO 'out/report'
        (FORMAT parquet, PARTITION_BY month, ORDER_BY (basket_minor DESC), ROW_GROUP_SIZE 10240)
    """,
    "7.5": """
        CREATE TABLE report AS SELECT count(*) AS orders, sum(basket_minor) AS total
        FROM 'http://files.test/out/by-time.parquet'
        WHERE ordered_at::DATE BETWEEN '2026-08-31' AND '2026-09-06'
    """,
    "8.1": """
        SELECT priority_flag, count(*) AS orders, count_if(distance_km IS NULL) AS unmeasured,
               (sum(distance_km) / count(distance_km))::DECIMAL(5, 1) AS mean_km
        FROM orders GROUP BY 1 ORDER BY 1
    """,
    "8.2": """
        SELECT priority_flag, sum(quantity) AS units,
               sum(shipping_fee_minor) FILTER (line_number = 1) AS shipping_minor
        FROM orders NATURAL JOIN items GROUP BY 1 ORDER BY 1
    """,
    "8.3": """
        SELECT product, count(*) AS orders, sum(shipping_fee_minor) AS shipping_minor
        FROM (SELECT DISTINCT product FROM items) p, orders o
        WHERE EXISTS (FROM items i WHERE i.order_id = o.order_id AND i.product = p.product)
        GROUP BY 1 ORDER BY 1
    """,
    "8.4": """
        WITH shares AS (
            SELECT *, floor(shipping_fee_minor * line_total_minor / basket_minor)::INT AS part
            FROM items JOIN orders USING (order_id)
        )
        SELECT product, sum(part) AS shipping_minor FROM (
            SELECT product, part FROM shares
            UNION ALL
            SELECT arg_min(product, line_number), max(shipping_fee_minor) - sum(part)
            FROM shares GROUP BY order_id
        ) GROUP BY 1 ORDER BY 1
    """,
    "2.6": """
        select headBranch, max(age(updatedAt,startedAt)) longest, round(sum(extract(epoch from
            updatedAt-startedAt)/60.0),1) as minutes from runs group by 1 order by 3 desc,1;
    """,
    "2.7": """
        select date_trunc('day',createdAt)+ (hour(createdAt)//6)*interval '6 hours' as period,
            count(*) total, sum((conclusion='failure')::int) failures from runs group by 1 order
            by 1;
    """,
    "2.8": """
        select workflowName, databaseId, updatedAt-startedAt took from runs r where (select
            count(*) from runs o where o.workflowName=r.workflowName and
            o.updatedAt-o.startedAt>r.updatedAt-r.startedAt)<2 order by 1,3 desc,2;
    """,
    "3.6": """
        select conclusion, sum(len(steps)) step_count,
            sum(coalesce(list_sum([date_diff('second',s.started_at,s.completed_at) for s in
            steps]),0)) as seconds from jobs group by 1 order by 1;
    """,
    "4.6": """
        create table t as select id, workflow, strptime(created,'%d/%m/%Y %H:%M') created from
            'out/runs-fr.csv'; copy t to 'out/runs.parquet' with (format 'parquet', codec 'zstd');
    """,
    "4.7": """
        create table d as select id, conclusion, day from 'out/archive/*/*.parquet' where
            day='2026-09-14' union all select * from late; copy d to 'out/archive' (format
            parquet, partition_by (day), overwrite_or_ignore);
    """,
    "5.6": """
        select product, sum(quantity) units from read_csv('http://files.test/out/items-export',
            compression='zstd') group by 1 order by 1;
    """,
    "5.7": """
        set variable todo = (select array_agg(filename) from
            read_blob(['http://files.test/out/upload-'||n||'.csv' for n in [1,2,3,4]]) b where
            size>0 and not exists (from loaded where source=b.filename));
    """,
    "6.6": """
        select doc.workflowName::text workflow, max(doc.durationSeconds::int) longest from reports
            group by 1 order by 1;
    """,
    "6.7": """
        select count(*) jobs, round(sum(minutes)::numeric(20,8),2) total from
            read_parquet('out/day-*.parquet', union_by_name=true);
    """,
    "8.5": """
        def save_orders(path):
            db = duckdb.connect(path)
            db.execute("DROP TABLE IF EXISTS orders")
            db.read_csv("data/orders.csv").to_table("orders")
            db.close()
        save_orders("out/mine.duckdb")
    """,
    "8.6": """
        def farthest(orders, count):
            in_order = orders.order("distance_km DESC NULLS LAST, order_id")
            return in_order.limit(count).select("order_id, distance_km")
        farthest(con.table("orders"), 3)
    """,
    "8.7": """
        def missing_values(relation):
            rows = relation.fetchall()
            return {c: sum(r[i] is None for r in rows) for i, c in enumerate(relation.columns)}
        missing_values(con.table("orders"))
    """,
    "8.8": """
        def shipping_for(product):
            query = "select count(*), sum(shipping_fee_minor) from orders o where exists"
            query += " (from items i where i.order_id = o.order_id and product = $p)"
            n, fee = con.execute(query, {"p": product}).fetchone()
            return n, fee or 0
    """,
    "9.1": """
        create table refunds (order_id int not null, refund_no int4 not null, amount_minor int,
            note text null, constraint pk primary key (refund_no, order_id), constraint pos check
            (amount_minor is not null and amount_minor >= 1));
    """,
    "9.2": """
        create temp table parsed (order_id int, amount_minor int);
        copy parsed from 'out/refunds.csv' (format csv, header, delimiter '|', auto_detect false,
            store_rejects true);
    """,
    "9.3": r"""
        from claims select order_id, try_cast(nullif(regexp_extract(amount,'^\d+$'),'') as int)
            amount_minor order by 1;
    """,
    "9.4": """
        merge into day_totals t using (select ordered_at::date as day, sum(basket_minor) s from
            orders group by all) o on t.day=o.day when matched and t.total_minor<>o.s then update
            set total_minor=o.s when not matched then insert (day,total_minor) values (o.day,o.s);
    """,
    "9.5": """
        merge into orders o using resent r on o.order_id=r.order_id when matched then update by
            name when not matched then insert by name when not matched by source and
            o.ordered_at>='2026-09-14' and o.ordered_at<'2026-09-15' then delete;
    """,
    "9.6": """
        create or replace temporary table staged (id text, sent text, scanned text, state text);
        insert into staged select * from read_csv(getvariable('file'), auto_detect=false,
            header=true, sep=';', quote='', store_rejects=true,
            columns={a:'text',b:'text',c:'text',d:'text'});
    """,
    "9.7": """
        create or replace temp table checked as with t as (select
            if(regexp_full_match(id,'[0-9]+'), try(id::int), null) order_id, try(sent::date)
            sent_on, try(scanned::timestamp) scanned_at, state.trim().lower() status,
            format('{};{};{};{}',coalesce(id,''),coalesce(sent,''),coalesce(scanned,''),coalesce(state,''))
            as raw from staged) select *, coalesce(if(order_id is null,'bad id',null), if(sent_on
            is null or scanned_at is null,'bad time',null), if(status in
            ('sent','delivered','returned'),null,'bad status')) reason from t;
    """,
    "9.8": """
        merge into bad_scans b using (select distinct getvariable('file') as file, * from (select
            raw, reason from checked where reason is not null union all select
            csv_line,'bad shape' from reject_errors)) s on b.file=s.file and b.raw=s.raw when not
            matched then insert by name;
    """,
    "9.9": """
        insert into parcels select distinct on (order_id) order_id, sent_on, scanned_at, status
            from checked where reason is null order by order_id, scanned_at desc on conflict
            (order_id) do update set sent_on=excluded.sent_on, scanned_at=excluded.scanned_at,
            status=excluded.status where excluded.scanned_at>parcels.scanned_at;
    """,
    "9.10": """
        copy (select p.* from parcels p semi join checked c on c.sent_on=p.sent_on and c.reason is
            null order by order_id) to 'out/parcels/' (format 'parquet', partition_by sent_on,
            overwrite_or_ignore true, compression zstd);
    """,
    "10.1": """
        select r.workflowName, r.createdAt, x.n recent_failures from runs r, lateral (select
            sum((conclusion='failure')::int) n from (select conclusion from runs p where
            p.workflowName=r.workflowName and p.createdAt<=r.createdAt order by p.createdAt desc
            limit 5)) x order by 1,2;
    """,
    "10.2": """
        select a.order_id, a.ordered_at, count(*) recent from orders a join orders b on
            b.ordered_at between a.ordered_at - interval '10 minutes' and a.ordered_at group by
            1,2 order by 3 desc,1;
    """,
    "10.3": """
        select h as hour, count(*) filter (basket_minor>=12000) large, sum(case when
            basket_minor>=12000 then basket_minor else 0 end) total from range(date '2026-09-14',
            date '2026-09-15', interval '1 hour') r(h) left join orders on ordered_at>=h and
            ordered_at<h+interval '1 hour' group by h order by h;
    """,
    "10.4": """
        select workflowName, min(createdAt) began, count(*) failed from (select *, row_number()
            over (partition by workflowName order by createdAt)-row_number() over (partition by
            workflowName, conclusion order by createdAt) g from runs) where conclusion='failure'
            group by workflowName,g having failed>1 order by all;
    """,
    "10.5": """
        select order_id, (select arg_max(cost_minor,valid_from) from tariffs t where
            t.priority_flag=o.priority_flag and valid_from<=ordered_at) cost_minor from orders o
            order by 1;
    """,
    "10.6": """
        select id, e as event, t as happened from jobs, lateral (values
            ('queued',created_at),('started',started_at),('stopped',completed_at)) v(e,t) where
            conclusion!='success' order by 1,2;
    """,
    "10.7": """
        with z as (select date_trunc('day',ordered_at) d, case when distance_km is null then
            'unknown' when distance_km<20 then 'near' else 'far' end k from orders) select d as
            day,k as zone,count(*) placed from z group by all union all select d,'all',count(*)
            from z group by all union all select null,'all',count(*) from z;
    """,
    "10.8": """
        with recursive f as (select workflowName, createdAt from runs where conclusion='failure'),
            a(workflowName,n,sent) as (select workflowName,1,min(createdAt) from f group by 1
            union all select a.workflowName,n+1,x.createdAt from a, lateral (select createdAt from
            f where f.workflowName=a.workflowName and createdAt-sent>=interval '2 hours' order by
            1 limit 1) x) select * from a order by 1,2;
    """,
    "10.9": """
        with j as (select id, split_part(runner_name,'-',1) os, started_at s, completed_at e from
            jobs where runner_name is not null) select a.os, count(*) peak, a.s reached from j a
            join j b on a.os=b.os and b.s<=a.s and a.s<b.e group by a.id,a.os,a.s qualify
            row_number() over (partition by a.os order by count(*) desc,a.s desc)=1 order by 1;
    """,
    "10.10": """
        select h as hour, (select count(*) from (select arg_max(conclusion,updatedAt) c from runs
            where conclusion<>'cancelled' and updatedAt<=h group by workflowName) where
            c='failure') red from generate_series(timestamp '2026-09-13 12:00', timestamp
            '2026-09-14 12:00', interval '1 hour') g(h) order by 1;
    """,
}
# Exercise id -> (old, new): an edit that breaks the answer but not its result on the visible data.
MUTATIONS = {
    "1.2": ("count(*) AS orders", "max(order_id) AS orders"),
    "2.1": ("ORDER BY createdAt", "ORDER BY startedAt"),
    "2.5": ("conclusion = 'success'", "conclusion <> 'failure'"),
    "3.2": ("2 DESC, 1", "2 DESC, 1 DESC"),
    "4.4": ("labels[1]", "labels[-1]"),
    "5.3": ("range(24)", "range(1, 24)"),
    "7.5": ("::DATE BETWEEN '2026-08-31' AND '2026-09-06'", " BETWEEN '2026-08-31' AND '2026-9-7'"),
}


def test_every_exercise_accepts_alternative_answer(tmp_path):
    Course(tmp_path)("init", "course")
    course = Course(tmp_path / "course")
    for exercise, answer in ANSWERS.items():
        course.write(f"answers/{exercise}.{'py' if 'def ' in answer else 'sql'}", dedent(answer))
    assert f"{len(ANSWERS)} of {len(ANSWERS)} solved" in course("grade").out


def test_mutations_that_pass_on_visible_data_are_rejected(tmp_path):
    Course(tmp_path)("init", "course")
    course = Course(tmp_path / "course")
    for exercise, (old, new) in MUTATIONS.items():
        course.write(f"answers/{exercise}.sql", ANSWERS[exercise])
        course.edit(f"answers/{exercise}.sql", old, new)
    report = " ".join(course("grade", code=1).out.split())
    assert len(re.findall("Not yet: the answer works", report)) == len(MUTATIONS)
