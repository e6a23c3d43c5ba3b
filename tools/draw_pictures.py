"""Draw the lessons' pictures from the course's data: python tools/draw_pictures.py [DIR]

The bytes must be the same on every platform, so no picture shows a compressed size.
"""

import argparse
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from pictures import files, tables

ROOT = Path(__file__).resolve().parent.parent
PICTURES = {
    "row-groups": files.draw_row_groups,
    "partition-tree": files.draw_partition_tree,
    "range-requests": files.draw_range_requests,
    "unnest": tables.draw_unnest,
    "window-frame": tables.draw_window_frame,
    "fan-out": tables.draw_fan_out,
}
SETUP_SQL = """
    SET autoinstall_known_extensions = false;
    SET threads = 1;
    SET TimeZone = 'UTC';
    CREATE TABLE runs AS FROM 'data/runs.json';
    CREATE TABLE jobs AS FROM 'data/jobs.json';
    CREATE TABLE orders AS FROM 'data/orders.csv';
    CREATE TABLE items AS FROM 'data/order_items.csv';
"""


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw the lessons' pictures.")
    parser.add_argument(
        "output_directory", nargs="?", type=Path, default=ROOT / "lessons" / "pictures"
    )
    output_directory = parser.parse_args().output_directory.resolve()
    output_directory.mkdir(parents=True, exist_ok=True)

    with (
        TemporaryDirectory() as scratch_directory,
        chdir(scratch_directory),
        duckdb.connect() as connection,
    ):
        with chdir(ROOT):
            connection.execute(SETUP_SQL)
        files.write_parquet_files(connection)
        for name, draw_picture in PICTURES.items():
            (output_directory / f"{name}.svg").write_bytes(draw_picture(connection).encode())


if __name__ == "__main__":
    main()
