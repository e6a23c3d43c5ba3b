-- Lesson 8's exercises in SQL, on the tables orders and items.
CREATE TABLE orders AS FROM 'data/orders.csv';
CREATE TABLE items AS FROM 'data/order_items.csv';

--| rule: Shipping costs 300, or nothing for a basket of 5,000 or more. Priority adds 450.
SELECT order_id FROM orders
WHERE shipping_fee_minor <> if(basket_minor < 5000, 300, 0) + 450 * priority_flag;

--| exercise: 8.1
--| title: Do priority orders travel further?
--| task: Do priority orders travel further? From the table `orders`, return `priority_flag`,
--| task: `orders`, `unmeasured` (orders with no `distance_km`) and `mean_km` (the mean of the known
--| task: distances, rounded to 1 decimal), ordered by `priority_flag`.
--| hint: An empty CSV field was read as NULL, and `avg` leaves NULLs out.
--| hint: `count(*)` counts rows, `count(distance_km)` counts values.
--| accept: count(*) - count(distance_km) ==> count(*) FILTER (distance_km IS NULL)
--| reject: avg(distance_km) ==> avg(coalesce(distance_km, 0))
--| because: An unknown distance is not a distance of 0. The mean is of the known ones.
--| reject: count(*) - count(distance_km) ==> count(distance_km)
--| because: `count(distance_km)` counts the orders that do have a distance.
SELECT priority_flag, count(*) AS orders, count(*) - count(distance_km) AS unmeasured,
       round(avg(distance_km), 1) AS mean_km
FROM orders
GROUP BY priority_flag
ORDER BY priority_flag;

--| exercise: 8.2
--| title: Join without fan-out
--| task: From the tables `orders` and `items`, return `priority_flag`, `units` (the sum of
--| task: `quantity`) and `shipping_minor` (the shipping fees charged), ordered by `priority_flag`.
--| hint: After a plain join, an order's fee is there once for each of its lines.
--| hint: Sum `quantity` per `order_id` in a CTE, and join that to `orders`.
--| accept: SELECT priority_flag, sum((SELECT sum(quantity) FROM items WHERE items.order_id = orders.order_id)) AS units, sum(shipping_fee_minor) AS shipping_minor FROM orders GROUP BY ALL ORDER BY ALL
--| reject: sum(quantity) AS units FROM items GROUP BY order_id ==> quantity AS units FROM items
--| because: This is fan-out: after the join a row is a line, so an order's fee is summed once for each of its lines.
--| reject: sum(shipping_fee_minor) ==> sum(DISTINCT shipping_fee_minor)
--| because: DISTINCT counts each amount once, not each order. Many orders pay the same fee.
WITH per_order AS (SELECT order_id, sum(quantity) AS units FROM items GROUP BY order_id)
SELECT priority_flag, sum(units) AS units, sum(shipping_fee_minor) AS shipping_minor
FROM orders JOIN per_order USING (order_id)
GROUP BY priority_flag
ORDER BY priority_flag;

--| exercise: 8.3
--| title: Shipping per product
--| task: For each product in `items`, return `product`, `orders` (how many orders contain it) and
--| task: `shipping_minor` (the fees of those orders, each order once), ordered by `product`.
--| hint: One order can have the same product on two lines.
--| hint: Join `orders` to something with one row per order and product.
--| hint: That something is `SELECT DISTINCT order_id, product FROM items`.
--| accept: DISTINCT order_id, product FROM items ==> order_id, product FROM items GROUP BY ALL
--| reject: SELECT DISTINCT order_id ==> SELECT order_id
--| because: An order with a product on two lines is there twice after the join, with its fee.
--| reject: SELECT product, count(DISTINCT order_id) AS orders, sum(shipping_fee_minor) AS shipping_minor FROM orders JOIN items USING (order_id) GROUP BY product ORDER BY product
--| because: The orders are counted once each, but their fees are not: DISTINCT inside one aggregate does nothing for the other.
SELECT product, count(*) AS orders, sum(shipping_fee_minor) AS shipping_minor
FROM orders JOIN (SELECT DISTINCT order_id, product FROM items) USING (order_id)
GROUP BY product
ORDER BY product;

--| exercise: 8.4
--| title: Share a fee to the cent
--| task: Share each order's fee among its lines, so that not a cent is lost or counted twice. A
--| task: line gets `shipping_fee_minor * line_total_minor / basket_minor`, rounded down, and the
--| task: line with `line_number` 1 also gets what is left of its order's fee. Return `product` and
--| task: `shipping_minor` (the sum of its lines' shares, an integer), ordered by `product`.
--| hint: `//` divides integers and stays an integer. Your column should add up to all the fees.
--| hint: What is left is the fee minus `sum(share) OVER (PARTITION BY order_id)`.
--| hint: Use three steps: the rounded shares, the remainder beside each, the sum per product.
--| types: exact
--| accept: shipping_fee_minor * line_total_minor // basket_minor ==> floor(shipping_fee_minor * line_total_minor / basket_minor)::BIGINT
--| reject: shipping_fee_minor * line_total_minor // basket_minor ==> (shipping_fee_minor * line_total_minor / basket_minor)::BIGINT
--| because: A cast to an integer rounds to the nearest, and the task rounds down.
--| reject: share + if(line_number = 1, remainder, 0) ==> share
--| because: Rounding down loses a cent or two of many fees. The first line has to take what is left.
WITH shares AS (
    SELECT product, line_number,
           shipping_fee_minor * line_total_minor // basket_minor AS share,
           shipping_fee_minor - sum(share) OVER (PARTITION BY order_id) AS remainder
    FROM orders JOIN items USING (order_id)
)
SELECT product, sum(share + if(line_number = 1, remainder, 0)) AS shipping_minor
FROM shares
GROUP BY product
ORDER BY product;
