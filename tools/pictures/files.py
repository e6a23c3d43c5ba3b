"""Pictures of files, and of the parts that a query reads."""

from duckdb import DuckDBPyConnection

from .canvas import (
    BLUE,
    GREY,
    HIGHLIGHTED,
    LEFT,
    PLAIN,
    RIGHT,
    ROW_HEIGHT,
    SKIPPED,
    TEXT_COLOR,
    WIDTH,
    Canvas,
    join_with_and,
)


def write_parquet_files(connection: DuckDBPyConnection) -> None:
    """Write lesson 4's partitions and lesson 7's sorted file into the working directory."""
    connection.execute("""
        COPY (SELECT *, labels[1] AS os FROM jobs) TO 'jobs' (FORMAT parquet, PARTITION_BY (os));
        COPY (
            SELECT orders.* REPLACE (
                order_id + 10000 * (49 - copy) AS order_id,
                ordered_at - INTERVAL (2 * copy) DAYS AS ordered_at)
            FROM orders, range(50) AS copies(copy)
            ORDER BY ordered_at, order_id
        ) TO 'by-time.parquet' (ROW_GROUP_SIZE 10240);
    """)


def read_parquet_shape(connection: DuckDBPyConnection) -> tuple[int, int, list[str]]:
    """Return the row count, the row group count and the column names of by-time.parquet."""
    [(row_count, group_count)] = connection.sql(
        "SELECT num_rows, num_row_groups FROM parquet_file_metadata('by-time.parquet')"
    ).fetchall()
    return row_count, group_count, connection.sql("FROM 'by-time.parquet'").columns


def draw_row_groups(connection: DuckDBPyConnection) -> str:
    day, selected_columns = "2026-09-14", ("ordered_at", "basket_minor")
    row_count, group_count, columns = read_parquet_shape(connection)
    date_ranges = connection.sql(f"""
        SELECT row_group_id,
               strftime(stats_min_value::TIMESTAMP, '%-d %b – ')
                   || strftime(stats_max_value::TIMESTAMP, '%-d %b'),
               stats_max_value::TIMESTAMP >= '{day}'
        FROM parquet_metadata('by-time.parquet')
        WHERE path_in_schema = 'ordered_at'
        ORDER BY row_group_id
    """).fetchall()
    matching_group_count = sum(is_match for *_, is_match in date_ranges)
    chunk_summary = (
        f"{matching_group_count * len(selected_columns)} of the {group_count * len(columns)} chunks"
    )

    canvas = Canvas(
        "A Parquet file, and what one query reads of it",
        f"SELECT sum(basket_minor) … WHERE ordered_at >= '{day}'",
    )
    top, x = 120, 66
    canvas.draw_text(LEFT, top - 32, "row", GREY)
    canvas.draw_text(LEFT, top - 14, "group", GREY)
    for group, _, is_match in date_ranges:
        canvas.draw_text(
            LEFT + 28, top + ROW_HEIGHT * group + 11, group, anchor="end", bold=is_match
        )
    for column in columns:
        width = {"order_id": 50, "ordered_at": 134, "shipping_fee_minor": 82}.get(column, 69)
        color = BLUE if column in selected_columns else GREY
        for y, part in zip((top - 32, top - 14), column.replace("_", "_ ", 1).split(), strict=True):
            canvas.draw_text(
                x + width // 2, y, part, color, anchor="middle", bold=column in selected_columns
            )
        for group, date_range, is_match in date_ranges:
            style = HIGHLIGHTED if is_match and column in selected_columns else PLAIN
            canvas.draw_box(
                x,
                top + ROW_HEIGHT * group,
                width,
                22,
                style,
                date_range if column == "ordered_at" else "",
            )
        x += width
    y = top + ROW_HEIGHT * group_count + 2
    footer = "footer: where each chunk lies, and its least and greatest value"
    canvas.draw_box(66, y, x - 66, 30, HIGHLIGHTED, footer)
    canvas.draw_text(LEFT, y + 54, "Each box of the grid is a chunk: one column of one row group.")
    canvas.draw_text(
        LEFT, y + 76, f"The query reads the dark parts: the footer, then {chunk_summary}."
    )
    return canvas.render_svg(
        y + 100,
        f"A Parquet file of {row_count:,} orders, sorted by time, drawn as a grid of "
        f"{group_count} row groups by {len(columns)} columns. Each cell is a column chunk. "
        "A footer says where each chunk lies, and gives its least and greatest value. "
        "A query that sums basket_minor for the last day reads the footer and then "
        f"{chunk_summary}: ordered_at and basket_minor in the last row group.",
    )


def draw_partition_tree(connection: DuckDBPyConnection) -> str:
    selected_os = "windows-latest"
    partitions = connection.sql("""
        SELECT os, parse_filename(filename), count(*)
        FROM 'jobs/*/*.parquet'
        GROUP BY ALL
        ORDER BY ALL
    """).fetchall()
    job_counts = {os: count for os, _, count in partitions}

    canvas = Canvas(
        "A filter on the partition key skips whole files",
        f"FROM 'out/jobs/*/*.parquet' WHERE os = '{selected_os}'",
    )
    canvas.draw_box(LEFT, 80, 100, 28, PLAIN, "out/jobs/")
    y = 124
    for os, file, count in partitions:
        style, color = (HIGHLIGHTED, BLUE) if os == selected_os else (SKIPPED, GREY)
        canvas.draw_path(f"M40 108V{y + 14}H64")
        canvas.draw_box(64, y, 180, 28, style, f"os={os}/")
        canvas.draw_path(f"M84 {y + 28}v22h24", color, style.dash_array)
        canvas.draw_box(108, y + 36, 220, 28, style, f"{file}, {count} jobs")
        annotation = (
            ("read", "the name matches") if os == selected_os else ("skipped", "by its name alone")
        )
        canvas.draw_arrow(372, y + 14, 252, y + 14, color)
        canvas.draw_text(382, y + 14, annotation[0], color, bold=True, size=15)
        canvas.draw_text(382, y + 34, annotation[1], color)
        y += 80
    canvas.draw_text(LEFT, y + 10, "The value of os is in the folders' names, so DuckDB can choose")
    canvas.draw_text(
        LEFT,
        y + 30,
        f"among the files first. It scans {job_counts[selected_os]} "
        f"of the {sum(job_counts.values())} jobs.",
    )
    listing = join_with_and(f"os={os} with {count} jobs" for os, count in job_counts.items())
    return canvas.render_svg(
        y + 54,
        f"The folder out/jobs has {len(job_counts)} subfolders with one Parquet file each: "
        f"{listing}. "
        f"A filter on os = '{selected_os}' reads that folder's file, and skips the others by their "
        "folders' names alone.",
    )


def draw_range_requests(connection: DuckDBPyConnection) -> str:
    selected_column = "basket_minor"
    _, group_count, columns = read_parquet_shape(connection)
    steps = (
        ("HEAD", "How long is the file?", "its length, and none of its bytes"),
        ("GET", "Send me the end of the file.", "the footer, which says where each chunk lies"),
        (
            "GETs",
            "Send me these ranges, one in each row group.",
            f"the {group_count} chunks of {selected_column}",
        ),
    )

    canvas = Canvas(
        "Reading one column of a Parquet file over HTTP",
        f"SELECT sum({selected_column}) FROM 'http://…/orders.parquet'",
    )
    client_x, server_x, top, step_height = 28, WIDTH - 28, 112, 112
    canvas.draw_text(LEFT, 90, "DuckDB", bold=True)
    canvas.draw_text(RIGHT, 90, "web server", bold=True, anchor="end")
    for x in client_x, server_x:
        canvas.draw_path(f"M{x} {top - 8}v{step_height * len(steps)}")
    for step_index, (method, request, response) in enumerate(steps):
        y = top + step_height * step_index
        canvas.draw_text(client_x + 12, y + 8, f"{step_index + 1}. {method}", TEXT_COLOR, bold=True)
        canvas.draw_text(client_x + 88, y + 8, request)
        canvas.draw_arrow(client_x, y + 22, server_x, y + 22)
        canvas.draw_text(server_x - 12, y + 42, response, BLUE, anchor="end")
        canvas.draw_arrow(server_x, y + 56, client_x, y + 56, BLUE)
        x, chunk_width = client_x + 14, 5
        for _ in range(group_count):
            canvas.draw_box(x, y + 66, chunk_width * len(columns), ROW_HEIGHT)
            if step_index == 2:
                canvas.draw_box(
                    x + chunk_width * columns.index(selected_column),
                    y + 66,
                    chunk_width,
                    ROW_HEIGHT,
                    HIGHLIGHTED,
                )
            x += chunk_width * len(columns) + 4
        canvas.draw_box(
            x,
            y + 66,
            server_x - 14 - x,
            ROW_HEIGHT,
            HIGHLIGHTED if step_index == 1 else PLAIN,
            "footer",
        )
    y = top + step_height * len(steps)
    canvas.draw_text(
        LEFT,
        y + 16,
        f"Each strip is the file, not to scale: {group_count} row groups and a footer.",
    )
    canvas.draw_text(
        LEFT,
        y + 36,
        f"Only the dark parts are sent. The other {len(columns) - 1} columns stay behind.",
    )
    return canvas.render_svg(
        y + 60,
        "DuckDB reads one column of a remote Parquet file in three steps. A HEAD request gets the "
        "file's length. A GET request for the range at its end gets the footer, which says where "
        f"each column chunk lies. Then one GET request for each of the {group_count} row "
        f"groups gets the chunk of {selected_column}. "
        f"The other {len(columns) - 1} columns stay on the server.",
    )
