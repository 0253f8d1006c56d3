"""A real nginx on loopback, ending TLS with the configuration that the project ships."""

import subprocess
from contextlib import contextmanager

from tests.support.brokers import Server, adapted, program

_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def has_nginx():
    """One that takes `-e`, without which it opens the system's log."""
    found = program("nginx")
    return (
        found and not subprocess.run([found, "-e", "stderr", "-v"], capture_output=True).returncode
    )


@contextmanager
def running_nginx(folder, port, upstream, tls):
    """`upstream` is the cloud's port, and `tls` the files of a certificate and its key."""
    folder.mkdir()
    site = adapted(
        "nginx.conf",
        {
            "listen 443": f"listen 127.0.0.1:{port}",
            ":8600": f":{upstream}",
            "/etc/lapel/fullchain.pem": tls[0],
            "/etc/lapel/key.pem": tls[1],
        },
    )
    paths = "".join(f"{name}_temp_path {folder / name};\n" for name in _TEMPORARY)
    configuration = folder / "nginx.conf"
    configuration.write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\nhttp {{\n{paths}{site}}}"
    )
    command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", configuration]
    proxy = Server(command, port, folder / "log")
    proxy.start()
    try:
        yield proxy
    finally:
        proxy.kill()
