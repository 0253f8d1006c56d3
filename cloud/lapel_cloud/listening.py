"""Taking the ports, before anything else starts, so that a busy one is a clear error."""

import errno
import socket
from ipaddress import ip_address

from lapel import InputError


def listen(host: str, port: int, option: str, *, allow_plain_text: bool) -> socket.socket:
    """Port 0 takes any that is free. `option` is how the user chooses another."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (allow_plain_text or ip_address(address[0]).is_loopback):
            raise InputError(
                f"On {host}, tokens, keys and memories would cross the network in plain text: "
                "add --allow-plain-text if a VPN or a TLS proxy protects it"
            )
        listener = socket.create_server(address, family=family)
    except UnicodeError:
        raise InputError(f"{host!r} is not a host name") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use: choose another with {option}") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def local_address(listener: socket.socket) -> tuple[str, int]:
    """Where this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port


def http_url(listener: socket.socket) -> str:
    host, port = local_address(listener)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
