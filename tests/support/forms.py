"""Filling in the pages' forms without a browser."""

import re

PASSWORD = "heron tram ladle"


def submit(client, page, action=None, **fields):
    """Open a page, and send its hidden fields together with these."""
    hidden = re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', client.get(page).text)
    return client.post(action or page, data=dict(hidden) | fields)


def choose_password(client, link, password=PASSWORD):
    return submit(client, link, password=password, again=password)


def is_logged_in(client):
    return client.get("/settings").url.path == "/settings"
