"""The hub's pages are tested with the accounts and the day that the shared pages use."""

from tests.lapel_web.conftest import api, app, day, logins, memory  # noqa: F401
