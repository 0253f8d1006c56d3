"""The running hub's answers to `status`, `search` and `ask`, on a socket in its folder.

It runs the command's own code on its open memory. Where the outcome could differ from that of the
caller's own run, it hangs up, and the caller runs the command: so help, usage errors and the
prompt for a passphrase are the usual ones.
"""

import io
import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer

import typer
from rich.console import Console

from lapel import LapelError, Memory
from lapel.settings import Settings
from lapel.store.keys import KEY_NAME, KeyFile
from lapel_edge.cli import recall, status
from lapel_edge.cli.options import shared_memory
from lapel_edge.cli.output import complain, redirected
from lapel_edge.cli.socket_client import Reply, Request, socket_path

_log = logging.getLogger(__name__)

_MOST_BYTES = 1 << 20

_app = typer.Typer(add_completion=False)
for _command in (status.status, recall.search, recall.ask):
    _app.command()(_command)
_COMMANDS = typer.main.get_group(_app).commands


@contextmanager
def answering_commands(memory: Memory) -> Iterator[None]:
    """Only for the one hub that runs on the folder. On leaving, it waits for answers under way."""

    class Handler(StreamRequestHandler):
        timeout = 10

        def handle(self) -> None:
            # The caller meets the same fault, and reports it. Here it could log a memory.
            with suppress(Exception):
                request = Request(**json.loads(self.rfile.readline(_MOST_BYTES)))
                if _would_open_the_same(memory, request):
                    reply = _run(memory, request)
                    self.wfile.write(json.dumps(asdict(reply)).encode())

    path = socket_path(memory.home)
    with ExitStack() as stack:
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.parent.chmod(0o700)
            path.unlink(missing_ok=True)  # of a hub that was killed
            server = stack.enter_context(ThreadingUnixStreamServer(str(path), Handler))
        except OSError as error:  # a socket's path may have about 100 characters
            _log.info("Commands will start more slowly, as there can be no %s: %s", path, error)
        else:
            threading.Thread(target=server.serve_forever, name="lapel-commands").start()
            stack.callback(server.shutdown)
            stack.callback(path.unlink, missing_ok=True)
        yield


def _would_open_the_same(memory: Memory, request: Request) -> bool:
    """Whether the caller could open this memory by itself, and would get the same settings.

    A hub that systemd gave its passphrase must not answer a user whose key is locked.
    """
    given = request.variables
    key_file = KeyFile.for_home(memory.home)
    own_llm_key = os.environ.get("LAPEL_LLM_API_KEY")
    return (
        request.home == str(memory.home)
        and Path(request.key_file or memory.home / KEY_NAME).absolute() == key_file.path.absolute()
        and given.get("LAPEL_KEYRING", "") == os.environ.get("LAPEL_KEYRING", "")
        and given.get("LAPEL_LLM_API_KEY", own_llm_key) == own_llm_key
        and Settings.load(memory.home) == memory.settings
        and key_file.load(given.get("LAPEL_PASSPHRASE")).material == memory.keys.material
    )


def _run(memory: Memory, request: Request) -> Reply:
    name, *arguments = request.arguments
    command = _COMMANDS[name]
    context = command.make_context(name, arguments, help_option_names=[])
    out, err = io.StringIO(), io.StringIO()
    consoles = (Console(file=f, **o) for f, o in zip((out, err), request.consoles, strict=True))
    with context, shared_memory(memory), redirected(*consoles), _warnings_to(err):
        try:
            command.invoke(context)
        except LapelError as error:
            complain(str(error))
            return Reply(out.getvalue(), err.getvalue(), 1)
    return Reply(out.getvalue(), err.getvalue(), 0)


@contextmanager
def _warnings_to(stream: io.StringIO) -> Iterator[None]:
    """Copy this thread's warnings, which the command by itself would print."""
    handler, thread = logging.StreamHandler(stream), threading.get_ident()
    handler.setLevel(logging.WARNING)
    handler.addFilter(lambda record: record.thread == thread)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
