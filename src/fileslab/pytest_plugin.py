"""The entry point of `pytest --fileslab`. Every pytest run loads it, so its imports are lazy."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fileslab")
    group.addoption("--fileslab", action="store_true", help="Check the course's scripts and pages.")
    group.addoption(
        "--fileslab-online", action="store_true", help="Also those that need the network."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("fileslab"):
        from fileslab.pytest_items import CoursePlugin

        config.pluginmanager.register(CoursePlugin(config), "fileslab-course")
