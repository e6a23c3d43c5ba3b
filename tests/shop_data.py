"""Seeded data with known constraints, for testing inference and generation in process."""

from datetime import date, timedelta
from random import Random

from hypothesis import strategies as st

from fileslab.engine.catalog import Constraint
from fileslab.generation.mutation_targets import MutationTargets
from fileslab.generation.sampling import Strategy, generate_instances
from fileslab.inference.data_model import DataModel
from fileslab.inference.relaxations import ConstraintRelaxations

DDL = """
CREATE TABLE customers (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE orders (
    id INT PRIMARY KEY, customer_id INT NOT NULL REFERENCES customers (id), status TEXT,
    price INT, quantity INT, total INT, created_day DATE, shipped_day DATE, tags TEXT[]
)"""
DECLARED_CONSTRAINTS = {
    "customers": [
        Constraint("PRIMARY KEY", "", ["id"], None, []),
        Constraint("NOT NULL", "", ["id"], None, []),
        Constraint("NOT NULL", "", ["name"], None, []),
    ],
    "orders": [
        Constraint("PRIMARY KEY", "", ["id"], None, []),
        Constraint("NOT NULL", "", ["id"], None, []),
        Constraint("NOT NULL", "", ["customer_id"], None, []),
        Constraint("FOREIGN KEY", "", ["customer_id"], "customers", ["id"]),
    ],
}
JOIN_SOLUTION = """SELECT name, sum(total) FROM customers c JOIN orders o ON o.customer_id = c.id
    WHERE price > 40 AND shipped_day - created_day < 5 AND quantity <> 2 GROUP BY c.id, name"""
SOLUTIONS = [
    JOIN_SOLUTION,
    "SELECT city, count(o.id) FROM customers c LEFT JOIN orders o ON customer_id = c.id GROUP BY 1",
    "SELECT DISTINCT tag FROM orders, unnest(tags) t(tag) WHERE status = 'paid'",
    "SELECT id, rank() OVER (PARTITION BY customer_id ORDER BY total DESC) FROM orders",
    "SELECT lag(id) OVER (ORDER BY id), coalesce(status, 'new') FROM orders WHERE customer_id = 3",
    "SELECT name FROM customers WHERE lower(city) LIKE 'o%' AND id NOT IN (FROM range(2))",
]
seeds = st.integers(0, 10_000)


def create_tables(seed, order_count=60):
    """Return the rows of `customers` and `orders`, as documents by table name."""
    rng = Random(seed)
    customer_ids = rng.sample(range(1, 500), max(order_count // 4, 1))
    customers = [
        {"id": id, "name": f"Shop {id}", "city": rng.choice(["Oslo", "Lima", "Osaka", None])}
        for id in customer_ids
    ]
    orders = []
    for id in range(1, order_count + 1):
        price, quantity = rng.randint(1, 90), rng.randint(1, 9)
        created_day = date(2025, 1, 1) + timedelta(rng.randint(0, 300))
        orders.append(
            {
                "id": id,
                "customer_id": rng.choice(customer_ids),
                "status": rng.choice(["paid", "open", "refunded"]),
                "price": price,
                "quantity": quantity,
                "total": price * quantity,
                "created_day": str(created_day),
                "shipped_day": str(created_day + timedelta(rng.randint(0, 9))),
                "tags": rng.sample(["gift", "bulk", "urgent"], rng.randint(0, 2)),
            }
        )
    return {"customers": customers, "orders": orders}


def infer_model(tables, solution=JOIN_SOLUTION, declared=DECLARED_CONSTRAINTS):
    """Return the DataModel of `tables` for `solution`, and its ConstraintRelaxations."""
    schema = {name: list(rows[0]) for name, rows in tables.items()}
    relaxations = ConstraintRelaxations([solution], schema)
    documents = {name: [rows] for name, rows in tables.items()}
    return DataModel(documents, declared, relaxations, relaxations), relaxations


def generate(model, features, seed, *, is_conservative=False, strategy=Strategy.STEPWISE):
    targets = MutationTargets(model, features, is_conservative=is_conservative)
    return generate_instances(model, targets, str(seed), strategy)


def build_tables(model, instance):
    """Return the rows of `instance` in the form of `create_tables`."""
    relations = model.root_relations.items()
    return {name: relation.build_documents(instance.rows) for name, relation in relations}


def find_violations(constraints, instance):
    return [item.info for item in constraints.constraints if not item.is_satisfied(instance)]
