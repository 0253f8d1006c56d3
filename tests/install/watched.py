"""Runs a hub's day in one process that can reach only the ports that it is given.

Each other attempt to connect, look up a name or start a program is refused, and printed last.
"""

import json
import sys
import traceback
import weakref

ALLOWED = {("127.0.0.1", int(port)) for port in sys.argv[2:]}
attempts = []
bound = weakref.WeakSet()


def is_own(target):
    """The MQTT client wakes its thread by connecting to itself."""
    return any(each.fileno() >= 0 and each.getsockname() == target for each in list(bound))


def watch(event, arguments):
    match event, arguments:
        case "socket.bind", (listener, _):
            bound.add(listener)
            return
        case (("socket.connect" | "socket.sendto" | "socket.sendmsg"), (_, tuple(address))):
            target = address[:2]
        case "socket.getaddrinfo", (host, port, *_) if host not in (None, "127.0.0.1"):
            target = host, port
        case (("socket.gethostbyname" | "socket.gethostbyaddr" | "socket.getnameinfo"), (name,)):
            target = (name,)
        case "subprocess.Popen", ("/sbin/ldconfig", *_):
            return  # how ctypes finds the C library
        case (("subprocess.Popen" | "os.system" | "os.posix_spawn" | "os.exec"), _):
            target = (str(arguments[:2]),)  # pip, say, which would be out of sight
        case _:
            return
    if target not in ALLOWED and not is_own(target):
        attempts.append([event, *target])
        traceback.print_stack(limit=12)
        raise RuntimeError(f"{event} {target}")  # clients would retry an OSError


if __name__ == "__main__":
    sys.addaudithook(watch)
    from lapel_edge.cli import app

    try:
        for command in json.loads(sys.argv[1]):
            assert not app(command, standalone_mode=False), command
    finally:
        print(json.dumps(attempts))
