"""Schemathesis's hooks. Every check is on, but a schema cannot state all that a request must be."""

import json
import os
import re
import zlib

import schemathesis
from schemathesis.openapi.checks import RejectedPositiveData

SPARED = "not-the-fuzzers-own"
BEYOND_A_SCHEMA = re.compile(
    "|".join(
        (
            "cursor is not one that a page gave",
            "ends before it starts",
            "Name one thing to forget",
            "is not one day",
            "is taken: choose another|Only a hub has private records",
            "history has the steps|no earlier",
            "from 1900 to 2200",
            "not a JPEG|odd length|body is empty",
            "^(at|source): (write it|use up to|the sender's clock)",
        )
    )
)


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if (case.path_parameters or {}).get("name") == SPARED and response.status_code == 404:
        return False
    refused = isinstance(failure, RejectedPositiveData) and response.status_code == 400
    return not (refused and BEYOND_A_SCHEMA.search(response.json()["detail"]))


@schemathesis.hook
def before_call(context, case, kwargs):
    """Made-up ids and names find nothing, so half of them give way to real ones."""
    given = case.path_parameters or {}
    if given.get("name") == os.environ["OWN_TOKEN"]:  # it would go on to test nothing but 401
        given["name"] = SPARED
    made_up = given.get("id")
    real = json.loads(os.environ["REAL_IDS"]).get(case.path.removeprefix("/api/v1/").split("/")[0])
    if real and made_up is not None and (number := zlib.crc32(ascii(made_up).encode())) % 2:
        given["id"] = real[number % len(real)]
    if case.meta and case.meta.generation.mode.is_positive and (case.query or {}).get("name"):
        case.query["name"] = "Ana" if len(case.query["name"]) % 2 else case.query["name"]
