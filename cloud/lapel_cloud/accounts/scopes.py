"""What an API token may do. Apart from `tokens`, so that `lapel --help` stays quick."""

from enum import StrEnum


class CloudTokenScope(StrEnum):
    READ = "read"
    WRITE = "write"
