"""Pages and REST over a `Memory`; the hub and the cloud both mount them."""

from lapel_web.app import create_app
from lapel_web.logins import Account, Logins, login_url

__all__ = ["Account", "Logins", "create_app", "login_url"]
