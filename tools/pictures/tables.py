"""Pictures of what a query does to a few rows."""

from duckdb import DuckDBPyConnection

from .canvas import (
    BLUE,
    ERROR,
    GREY,
    HIGHLIGHTED,
    LEFT,
    PLAIN,
    RIGHT,
    ROW_HEIGHT,
    RUST,
    Canvas,
    join_with_and,
)

GAP = 10  # Vertical pixels between the output rows of different input rows.


def draw_unnest(connection: DuckDBPyConnection) -> str:
    jobs = connection.sql("""
        SELECT name, [s.name FOR s IN steps]
        FROM jobs
        WHERE name IN ('label', 'check links') AND len(steps) > 0
           OR name = 'test (windows)' AND len(steps) = 0
        QUALIFY id = min(id) OVER (PARTITION BY name)
        ORDER BY list_position(['label', 'test (windows)', 'check links'], name)
    """).fetchall()
    row_count = sum(len(steps) for _, steps in jobs)

    canvas = Canvas(
        "unnest makes one row of each element of a list",
        "SELECT name, s.name FROM jobs, unnest(steps) AS t(s)",
    )
    y, output_x, widths = 132, 316, (96, 128)
    canvas.draw_text(LEFT, y - 40, f"{len(jobs)} jobs", bold=True)
    canvas.draw_text(output_x, y - 40, f"{row_count} rows", bold=True)
    canvas.draw_header(LEFT, y, (114, 136), ("name", "steps"))
    canvas.draw_header(output_x, y, widths, ("name", "s.name"))
    for name, steps in jobs:
        height = ROW_HEIGHT * max(len(steps), 1) + 8
        canvas.draw_box(LEFT, y, 114, height, PLAIN, name)
        canvas.draw_box(LEFT + 114, y, 136, height, PLAIN, "" if steps else "[ ]")
        for index, step in enumerate(steps):
            top = y + 4 + ROW_HEIGHT * index
            canvas.draw_box(LEFT + 120, top + 2, 124, ROW_HEIGHT - 4, HIGHLIGHTED, step)
            canvas.draw_arrow(
                LEFT + 244, top + ROW_HEIGHT // 2, output_x - 2, top + ROW_HEIGHT // 2
            )
            canvas.draw_box(output_x, top, widths[0], ROW_HEIGHT, PLAIN, name)
            canvas.draw_box(output_x + widths[0], top, widths[1], ROW_HEIGHT, HIGHLIGHTED, step)
        if not steps:
            canvas.draw_path(f"M{LEFT + 250} {y + height // 2}h18m4 -6l12 12m0 -12l-12 12", RUST)
            canvas.draw_text(output_x, y + height // 2, "no row: the job is gone", RUST, bold=True)
        y += height + GAP
    canvas.draw_text(LEFT, y + 14, "A job's other columns are repeated for each of its steps.")
    canvas.draw_text(LEFT, y + 34, "A job with an empty list gives no row, and no error says so.")
    listing = join_with_and(f"{name} with {len(steps) or 'no'} steps" for name, steps in jobs)
    return canvas.render_svg(
        y + 58,
        f"On the left are {len(jobs)} jobs: {listing}. "
        f"On the right, unnest has made {row_count} rows, one for each step, "
        "with the job's name repeated. The job with an empty list has no row.",
    )


def draw_window_frame(connection: DuckDBPyConnection) -> str:
    frames = {"ROWS": "2 PRECEDING", "RANGE": "INTERVAL 2 HOURS PRECEDING"}
    current_hour = 4
    connection.execute("""
        CREATE TABLE hourly AS
        SELECT date_trunc('hour', createdAt) AS hour, count(*) AS runs
        FROM runs
        WHERE workflowName = 'E2E' AND createdAt >= '2026-09-14' AND createdAt < '2026-09-14 06:00'
        GROUP BY ALL
    """)
    run_counts = dict(connection.sql("SELECT hour(hour), runs FROM hourly").fetchall())
    hours = range(min(run_counts), max(run_counts) + 1)

    canvas = Canvas("ROWS counts rows, and RANGE measures time", "sum(runs) OVER (ORDER BY hour …)")
    top, widths, descriptions = 156, (70, 56), []
    bottom = top + ROW_HEIGHT * len(hours)
    for x, (unit, extent) in zip((LEFT, 290), frames.items(), strict=True):
        [(frame_hours, total)] = connection.sql(f"""
            SELECT list(hour(hour)) OVER frame, sum(runs) OVER frame
            FROM hourly
            WINDOW frame AS (ORDER BY hour {unit} {extent})
            QUALIFY hour(hour) = {current_hour}
        """).fetchall()
        canvas.draw_text(x, 92, unit, BLUE, bold=True, mono=True, size=17)
        canvas.draw_text(x, 112, extent, BLUE, mono=True)
        canvas.draw_header(x, top, widths, ("hour", "runs"))
        for hour in hours:
            y = top + ROW_HEIGHT * hours.index(hour)
            if hour in run_counts:
                style = HIGHLIGHTED if hour in frame_hours else PLAIN
                canvas.draw_row(x, y, widths, (f"{hour:02}:00", run_counts[hour]), style)
            else:
                canvas.draw_text(
                    x + sum(widths) // 2,
                    y + ROW_HEIGHT // 2,
                    f"no row at {hour:02}:00",
                    GREY,
                    anchor="middle",
                )
        edge = x + sum(widths) + 6
        start, end = (
            top + ROW_HEIGHT * hours.index(hour) for hour in (min(frame_hours), current_hour)
        )
        canvas.draw_path(f"M{edge} {start + 1}h8V{end + ROW_HEIGHT - 1}h-8", BLUE)
        canvas.draw_text(edge + 16, start + ROW_HEIGHT // 2, "frame starts", GREY)
        canvas.draw_text(edge + 16, end + ROW_HEIGHT // 2, "current row", bold=True)
        terms = " + ".join(str(run_counts[hour]) for hour in frame_hours)
        canvas.draw_text(x, bottom + 22, f"{terms} = {total}", BLUE, bold=True, size=17)
        listing = join_with_and(f"{hour:02}:00" for hour in frame_hours)
        descriptions.append(f"{unit} {extent} takes the rows of {listing}, and sums to {total}.")
    canvas.draw_text(LEFT, bottom + 56, "ROWS goes back two rows, however old they are.")
    canvas.draw_text(LEFT, bottom + 76, "RANGE goes back two hours, however few rows they hold.")
    missing_hours = join_with_and(f"{hour:02}:00" for hour in hours if hour not in run_counts)
    return canvas.render_svg(
        bottom + 100,
        f"Two copies of a table of E2E runs per hour, which has no row for {missing_hours}. "
        f"The current row is {current_hour:02}:00. {' '.join(descriptions)}",
    )


def draw_fan_out(connection: DuckDBPyConnection) -> str:
    orders = connection.sql("""
        SELECT order_id, shipping_fee_minor AS fee, list(product ORDER BY line_number) AS products
        FROM orders JOIN items USING (order_id)
        WHERE fee > 0
        GROUP BY order_id, fee
        QUALIFY len(products) <= 3 AND order_id = min(order_id) OVER (PARTITION BY len(products))
        ORDER BY order_id
    """).fetchall()
    charged_total = sum(fee for _, fee, _ in orders)
    joined_total = sum(fee * len(products) for _, fee, products in orders)
    line_count = sum(len(products) for *_, products in orders)

    canvas = Canvas(
        "A join repeats an order's fee for each of its lines",
        "FROM orders JOIN items USING (order_id)",
    )
    y, output_x, input_widths, output_widths = 132, 250, (80, 70), (80, 90, 70)
    canvas.draw_text(LEFT, y - 40, f"{len(orders)} orders", bold=True)
    canvas.draw_text(output_x, y - 40, f"{line_count} rows after the join", bold=True)
    canvas.draw_header(LEFT, y, input_widths, ("order_id", "fee"))
    canvas.draw_header(output_x, y, output_widths, ("order_id", "product", "fee"))
    for order, fee, products in orders:
        middle = y + ROW_HEIGHT * len(products) // 2
        canvas.draw_row(LEFT, middle - ROW_HEIGHT // 2, input_widths, (order, fee))
        for index, product in enumerate(products):
            canvas.draw_arrow(LEFT + sum(input_widths), middle, output_x - 2, y + ROW_HEIGHT // 2)
            canvas.draw_row(output_x, y, output_widths[:2], (order, product))
            canvas.draw_box(
                output_x + sum(output_widths[:2]),
                y,
                output_widths[2],
                ROW_HEIGHT,
                ERROR if index else PLAIN,
                fee,
            )
            if index:
                canvas.draw_text(
                    RIGHT + 2, y + ROW_HEIGHT // 2, "again", RUST, anchor="end", bold=True
                )
            y += ROW_HEIGHT
        y += GAP
    for x, widths, total, color, caption in (
        (LEFT, input_widths, charged_total, BLUE, "what was charged"),
        (output_x, output_widths, joined_total, RUST, f"{joined_total - charged_total} too much"),
    ):
        end = x + sum(widths)
        canvas.draw_path(f"M{x} {y}H{end}")
        canvas.draw_text(end - widths[-1], y + 18, "sum(fee)", color, anchor="end", mono=True)
        canvas.draw_text(
            end - widths[-1] // 2, y + 18, total, color, anchor="middle", bold=True, size=17
        )
        canvas.draw_text(end - 10, y + 42, caption, color, anchor="end")
    fees = join_with_and(fee for _, fee, _ in orders)
    counts = join_with_and(len(products) for *_, products in orders)
    return canvas.render_svg(
        y + 66,
        f"On the left, {len(orders)} orders have the shipping fees {fees}, "
        f"which sum to {charged_total}. "
        f"They have {counts} lines. On the right, the join with those lines has {line_count} rows, "
        f"each with its order's whole fee, so the fees sum to {joined_total}.",
    )
