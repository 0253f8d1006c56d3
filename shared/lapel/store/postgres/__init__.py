"""The PostgreSQL driver, for a cloud of many processes. It is the extra `postgres`."""

from lapel.errors import StoreError
from lapel.system.extras import install_command

try:
    import psycopg  # noqa: F401
    import psycopg_pool  # noqa: F401
except ImportError:
    raise StoreError(
        f"--database needs the postgres extra: run `{install_command('postgres')}`"
    ) from None

from lapel.store.postgres.cluster import Cluster

__all__ = ["Cluster"]
