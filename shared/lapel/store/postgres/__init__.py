"""The PostgreSQL driver, for a cloud of many processes. It is the extra `postgres`."""

from lapel.errors import StoreError

try:
    import psycopg  # noqa: F401
    import psycopg_pool  # noqa: F401
except ImportError:
    raise StoreError(
        '--database needs the PostgreSQL driver: install it with `pip install ".[postgres]"`'
    ) from None

from lapel.store.postgres.cluster import Cluster

__all__ = ["Cluster"]
