"""The `lapel` command, run in the process of the test."""

import io
import json
import sys
from dataclasses import dataclass

import pytest
import typer

from lapel_edge.cli import app, main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def built():
    """Building the commands takes longer than running most of them."""
    return typer.main.get_command(app)


@pytest.fixture
def lapel(monkeypatch, capfd, built):
    monkeypatch.setattr("lapel_edge.cli.app", built)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["lapel", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capfd.readouterr())

    return run
