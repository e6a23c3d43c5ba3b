"""The entry point of the `fileslab` command."""

from fileslab.core.imports import enable_lazy_imports


def main() -> None:
    enable_lazy_imports()
    from fileslab import cli

    cli.main()


if __name__ == "__main__":
    main()
