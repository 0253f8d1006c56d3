"""Checking an address and sending to it, through Apprise. No error or log line quotes one."""

import logging
import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode

from lapel import InputError

_LONGEST = 2000
_EXAMPLES = "such as ntfys://ntfy.sh/TOPIC or mailtos://USER:PASSWORD@example.com"
_FILE_OPTION = re.compile(r"[?&;][^=&;]*(?:template|file|pgp|path)[^=&;]*=", re.IGNORECASE)

# Their warnings quote addresses, topics and what a server answered.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


def service_name(url: str) -> str:
    """The service that the address is for. It raises if the hub should not send there."""
    service = _service(url)
    name = str(service.service_name)
    if name == "Syslog":
        raise InputError("The system's log would keep your memories readable on this hub's disk")
    # Apprise reads ntfy://my-server as the public topic "my-server" on ntfy.sh.
    is_public = name == "ntfy" and not service.host
    if is_public and not re.match(r"\w+://ntfy\.sh/", url, re.IGNORECASE):
        raise InputError("Give ntfy's server and then the topic, as in ntfys://ntfy.sh/TOPIC")
    return name


def names_a_file(url: str) -> bool:
    """Whether it has one of the options with which Apprise reads a template or a key."""
    return bool(_FILE_OPTION.search(unquote(url)))


def send(url: str, title: str, body: str) -> bool:
    """Whether the service took it. Apprise escapes the body for one that reads HTML or Markdown."""
    service = _service(url)
    if service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.SPLIT  # some refuse a long message, at every try
    return bool(Apprise(service).notify(body, title, body_format=NotifyFormat.TEXT))


def _service(url: str) -> NotifyBase:
    if len(url) > _LONGEST or not url.isprintable() or " " in url:
        raise InputError("Give one address, with %20 for any space in it")
    # Apprise's icons would have the phone call GitHub at each message.
    asset = AppriseAsset(
        app_id="Lapel",
        app_desc="Lapel",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        interpret_emojis=False,
        async_mode=False,
    )
    service = Apprise.instantiate(url, asset=asset)
    if service is None or not service.enabled:
        raise InputError(f"That is not an address that Apprise can send to, {_EXAMPLES}")
    return service
