"""Lesson 8's exercises in Python. Each answer defines a function, which is then called."""

# %%
import duckdb

con = duckdb.connect()
con.execute("CREATE TABLE orders AS FROM 'data/orders.csv'")
con.execute("CREATE TABLE items AS FROM 'data/order_items.csv'")


# %%
#| exercise: 8.5
#| title: Save to a database file
#| task: In Python, define `save_orders(path)`. It stores the rows of `data/orders.csv` as the table
#| task: `orders` in the database file at `path`. A nightly job will call it again and again with the
#| task: same path. After each call, the table must have exactly the rows of the CSV file, whatever it
#| task: had before.
#| hint: `duckdb.connect(path)` opens the file, or makes it. A `with` block closes it again.
#| hint: `CREATE OR REPLACE TABLE` works whether or not the table is there.
#| verify: save_orders("out/first.duckdb")
#| verify: duckdb.connect("out/first.duckdb").table("orders")
#| verify: save_orders(path := "out/shop.duckdb")
#| verify: duckdb.connect(path).sql("UPDATE orders SET basket_minor = 1")
#| verify: duckdb.connect(path).sql("INSERT INTO orders SELECT * REPLACE (-1 AS order_id) FROM orders LIMIT 1")
#| verify: save_orders(path)
#| verify: duckdb.connect(path).sql("""SELECT count(*) AS orders, sum(basket_minor) AS total,
#| verify:     (SELECT count(*) FROM (FROM orders UNION BY NAME FROM 'data/orders.csv')) - count(*) AS lost
#| verify:     FROM orders""")
#| accept: as shop: ==> as shop, duckdb.connect():
#| reject: connect(path) ==> connect()
#| because: Nothing reached the file at `path`. Pass it to `connect`: a connection without a path keeps its tables in memory.
#| reject: CREATE OR REPLACE ==> CREATE
#| because: The second call finds the table that the first one left in the file.
#| reject: CREATE OR REPLACE TABLE ==> CREATE TABLE IF NOT EXISTS
#| because: Only the first call stores anything. A later one must bring the table up to date.
#| reject: FROM 'data/orders.csv' ==> SELECT order_id, basket_minor FROM 'data/orders.csv'
#| because: The table must have all the columns of the file.
def save_orders(path):
    with duckdb.connect(path) as shop:
        shop.execute("CREATE OR REPLACE TABLE orders AS FROM 'data/orders.csv'")


# %%
#| exercise: 8.6
#| title: Return a relation
#| task: In Python, define `farthest(orders, count)`, where `orders` is a relation with the columns of
#| task: the table `orders`. Return a relation, not yet fetched, with the `order_id` and `distance_km` of
#| task: the `count` orders that travel furthest: the furthest first, and the lower `order_id` first in
#| task: a tie. Orders with no distance come last. It will be fetched after some orders have been deleted, and must not show those.
#| hint: Chain `select`, `order` and `limit`. Each takes a piece of SQL, or a number.
#| hint: `order("distance_km DESC, order_id")` sorts by two keys, with NULL last.
#| verify: plain = con.table("orders").filter("priority_flag = 1")
#| verify: top = farthest(plain, 4 + len(plain) % 5)
#| verify: few = farthest(con.table("orders").filter("order_id < if(distance_km IS NULL, 300, 5)"), 99)
#| verify: con.execute("DELETE FROM orders WHERE order_id % 3 = 0")
#| verify: [dict(zip(part.columns, row)) for part in (top, few) for row in part.fetchall()]
#| accept: orders.select("order_id, distance_km") ==> orders.project("distance_km, order_id")
#| reject: .limit(count) ==> .limit(count).fetchall()
#| because: The rows were fetched too early, so they still have the deleted orders.
#| reject: .limit(count) ==> .limit(10)
#| because: The caller says in `count` how many orders it wants.
#| reject: orders.select ==> con.table("orders").select
#| because: Build on the relation that is passed in. The caller may have filtered it.
#| reject: orders.select ==> orders.filter("distance_km IS NOT NULL").select
#| because: Orders with no distance come last, but they still belong in the result.
def farthest(orders, count):
    return orders.select("order_id, distance_km").order("distance_km DESC, order_id").limit(count)


# %%
#| exercise: 8.7
#| title: Count NULLs in any relation
#| task: In Python, define `missing_values(relation)`. For any relation, it returns a dict from each
#| task: column's name to the number of NULLs in that column. A name may have spaces in it, but no quotes.
#| hint: `relation.columns` has the names. In SQL, put each in double quotes.
#| hint: `len(relation.filter(...))` counts the rows that meet a condition.
#| order: any
#| verify: far = con.sql('SELECT distance_km AS "distance in km" FROM orders')
#| verify: empty = con.sql("SELECT product FROM items WHERE false")
#| verify: tried = [far, empty, con.read_json("data/jobs.json")]
#| verify: [pair for one in tried for pair in missing_values(one).items()]
#| accept: len(relation.filter(f'"{name}" IS NULL')) ==> len(relation) - relation.count(f'"{name}"').fetchall()[0][0]
#| reject: f'"{name}" IS NULL' ==> f"{name} IS NULL"
#| because: One column is called `distance in km`, which SQL reads as three words unless it is quoted.
#| reject: f'"{name}" IS NULL' ==> f"'{name}' IS NULL"
#| because: Single quotes make a string, which is never NULL. A column's name takes double quotes.
#| reject: len(relation.filter(f'"{name}" IS NULL')) ==> relation.aggregate(f'sum(("{name}" IS NULL)::INT)').fetchall()[0][0]
#| because: A relation may have no rows. The `sum` of no rows is NULL, and the number of NULLs is then 0.
#| reject: len(relation.filter(f'"{name}" IS NULL')) ==> relation.filter(f'"{name}" IS NULL').count("*").fetchall()[0]
#| because: The dict's values are rows, such as `(0,)`. Take the number out of the row.
#| reject: return { ==> {
#| because: The function returns nothing. It must `return` the dict.
def missing_values(relation):
    return {name: len(relation.filter(f'"{name}" IS NULL')) for name in relation.columns}


# %%
#| exercise: 8.8
#| title: A query with a parameter
#| task: In Python, define `shipping_for(product)`, where `product` is whatever a visitor has typed. From
#| task: the tables `orders` and `items` in `con`, return a tuple of two numbers: how many orders contain
#| task: exactly that product, and the sum of those orders' `shipping_fee_minor`. Count each order once.
#| task: If there is no such order, return `(0, 0)`.
#| hint: Pass the text as a parameter: `con.execute("... product = ?", [product])`.
#| hint: `order_id IN (SELECT ...)` chooses orders without repeating them.
#| hint: The `sum` of no rows is NULL, which `coalesce(..., 0)` turns into 0.
#| verify: typed = ["tea", "mug", "Tea", "te", "tea ", "'tea'", "%", "Grey's", "' OR '' = '"]
#| verify: results = {product: shipping_for(product) for product in typed}
#| verify: [(product, *result, "tuple" if isinstance(result, tuple) else "not a tuple")
#| verify:     for product, result in results.items()]
#| accept: .fetchone() ==> .fetchall()[0]
#| reject: con.execute(query, [product]) ==> con.execute(query.replace("?", f"'{product}'"))
#| because: The visitor's text became part of the SQL, where an apostrophe ends the string.
#| reject: product = ? ==> product ILIKE ?
#| because: The task asks for exactly that product. In a pattern, `%` matches every product.
#| reject: [product] ==> [product.replace("'", "")]
#| because: Without its apostrophes, the text can match another product. A parameter needs no escaping, so pass it unchanged.
#| reject: product = ? ==> product = %s
#| because: DuckDB marks a parameter with `?`, and not with `%s`.
#| reject: .fetchone() ==> .fetchall()
#| because: `fetchall` gives a list of rows. Return the one row itself, as `fetchone` does.
#| reject: SEMI JOIN ==> JOIN
#| because: An order with the product on two lines was counted twice, and so was its fee.
#| reject: coalesce(sum(shipping_fee_minor), 0) ==> sum(shipping_fee_minor)
#| because: For a product that nobody has ordered, `sum` gives NULL, and the task asks for 0.
def shipping_for(product):
    query = """
        SELECT count(*), coalesce(sum(shipping_fee_minor), 0)
        FROM orders SEMI JOIN (FROM items WHERE product = ?) USING (order_id)
    """
    return con.execute(query, [product]).fetchone()
