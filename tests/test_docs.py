"""The manual's examples run, its commands exist, and its links lead somewhere."""

import io
import re
import runpy
import shutil
import wave
from datetime import UTC, datetime
from pathlib import Path

import pytest
import typer
from PIL import Image

from lapel import Memory, Turn
from lapel.models.cache import cache_folder
from lapel_cloud.accounts.directory import Directory
from lapel_edge.cli import app
from tests.support.manual import PAGES, ROOT, blocks, commands_in, mentions, shell_lines

# What needs no device, server or person. Any other command is only parsed.
RUNNABLE = re.compile(
    r"(init|remember|ingest|ask|search|list|status|config|mute|unmute|forget|private|export|token"
    r"|vault|voices list|devices list|models list|sync --dry-run|backup|service install --print"
    r"|cloud (add-account|invite|login-link|limit|mute|refinement))\b"
)
FILES = ("photos/", "notes.md", "standup.vtt", "memo.opus", "meeting.m4a", "all.jsonl")
NO_COMMANDS = ("lapel recovery ",)  # labels inside a backup's format
# The tests of the device commands and of the Mem0 API run these, with what they need.
RUN_ELSEWHERE = ("development.md", "sharing.md")
PRINTS = {"README.md": "Porto", "memory.md": "desk drawer", "import-export.md": "memo.opus: 0 at"}


def each_page(fits):
    return pytest.mark.parametrize("page", [*filter(fits, PAGES)], ids=lambda page: page.name)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A user's home, as the current folder, with the files that the examples name."""
    monkeypatch.setenv("LAPEL_MODELS", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LAPEL_HOME", str(home := tmp_path / ".local/share/lapel"))
    monkeypatch.setenv("LAPEL_PASSPHRASE", "")
    monkeypatch.chdir(tmp_path)
    for folder in (home, "photos", "Notes", "mnt/usb"):
        Path(folder).mkdir(parents=True)
    (home / "settings.toml").write_text('[models]\nimage = "none"')
    Image.new("RGB", (64, 48), "gray").save("photos/wall.jpg")
    Path("notes.md").write_text("The boiler is serviced each March.")
    Path("standup.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:03.000\n<v Sam Okafor>Hello.\n")
    with wave.open("memo.opus", "wb") as quiet:  # a file is known by its content
        quiet.setparams((1, 2, 16_000, 0, "NONE", ""))
        quiet.writeframes(bytes(32_000))
    shutil.copy("memo.opus", "meeting.m4a")
    return home


def stand_in(word, words, home):
    """What a reader would type in place of a word of an example."""
    if word == "ID":
        with Memory.open(home) as memory:
            turn = Turn("We met at the clinic.", speaker="Ana")
            said = memory.add("The door code is 4821" if words[0] == "vault" else [turn])
            if words[0] == "vault":
                return memory.records("vault")[0].id
            return said[0].conversation if "--conversation" in words else said[0].id
    if word.startswith(("/", "~")):  # nothing is written outside the test's folder
        return str(Path(word.lstrip("~/")).absolute())
    return word


def can_run(words):
    if not RUNNABLE.match(" ".join(words)) or any(re.search(r"://|\$", word) for word in words):
        return False
    if words[0] == "ingest":
        return all(word in FILES for word in words if re.search(r"\.\w+$|/$", word))
    return words[0] != "cloud" or "--data" in words


def runnable(page):
    return [words for line in shell_lines(page) for words in commands_in(line) if can_run(words)]


def prepare(words, home):
    """What an example takes for granted."""
    if words[0] == "cloud" and words[1] != "add-account":
        with Directory(Path(words[words.index("--data") + 1])) as directory:
            if not directory.names():
                directory.add_account("ana")
    if words[0] in ("private", "service"):
        with Memory.open(home) as memory:
            memory.add("We met at the clinic.")
    return {"forget": ["--yes"], "service": ["--allow-unprotected-key"]}.get(words[0], [])


@each_page(runnable)
def test_the_commands_that_need_nothing_else_run(page, desk, root, monkeypatch):
    for words in runnable(page):
        if "--passphrase" in words:
            monkeypatch.setenv("LAPEL_PASSPHRASE", "as if it were typed")
        typed = [stand_in(word, words, desk) for word in words]
        monkeypatch.setattr("sys.stdin", io.StringIO("7391\n"))
        assert not root([*typed, *prepare(typed, desk)], standalone_mode=False), words


@each_page(lambda page: blocks(page, "python") and page.name not in RUN_ELSEWHERE)
def test_the_python_examples_run(page, desk, capsys):
    from lapel_bridge import OmiLink
    from lapel_edge.intake import Intake

    with Memory.open(desk) as memory:
        names = {"memory": memory, "monday": datetime(2026, 3, 9, tzinfo=UTC)}
        if page.name == "devices.md":
            names |= {
                "OmiLink": OmiLink,
                "codec": 21,
                "notifications": [],
                "intake": Intake(memory),
            }
        for example in blocks(page, "python"):
            exec(re.sub(r"(?m)^(\S.*)  # ('.*')$", r"assert \1 == \2", example), names)
    assert PRINTS.get(page.name, "") in capsys.readouterr().out


@pytest.fixture(scope="module")
def root():
    group = typer.main.get_command(app)
    for name in ("cloud", "sim"):  # a plugin is otherwise built anew each time
        group.add_command(group.get_command(typer.Context(group), name))
    return group


def fault_in(words, command, *, whole):
    """Why the real commands would refuse these words. Nothing is run, and no value is judged."""
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command = command.get_command(typer.Context(command), words[0])
        if command is None:
            return None if not whole and not words[0].islower() else f"no command {words[0]}"
        words = words[1:]
    context = typer.Context(command)
    parameters = command.get_params(context)
    flags = {flag for each in parameters for flag in (*each.opts, *each.secondary_opts)}
    for word in words[: words.index("--")] if "--" in words else words:
        if re.match(r"--?[a-z]", word) and word.partition("=")[0] not in flags:
            return f"no option {word}"
    if not whole or "--help" in words:
        return None
    given, extra, _ = command.make_parser(context).parse_args(list(words))
    needed = [each.name for each in parameters if each.required and not each.envvar]
    missing = [name for name in needed if not given.get(name)]
    return f"too much, {extra}, or too little, {missing}" if extra or missing else None


@each_page(lambda page: page.name != "commands.md")
def test_every_command_in_the_manual_exists(page, root):
    faults = [
        (line, fault)
        for whole, lines in ((True, shell_lines(page)), (False, mentions(page)))
        for line in lines
        for words in commands_in(line)
        if not line.startswith(NO_COMMANDS) and (fault := fault_in(words, root, whole=whole))
    ]
    assert not faults


@pytest.mark.parametrize(
    "line",
    [
        "lapel remeber hello",
        'sudo "$(which lapel)" cloud service install --date DIR',
        'curl -H "Bearer $(lapel token --push)"',
        "lapel ask",
        "cd lapel && lapel status now &",
    ],
)
def test_a_wrong_command_would_be_noticed(line, root):
    (words,) = commands_in(line)
    assert fault_in(words, root, whole=True)


def test_the_pages_of_commands_and_settings_are_current(capsys):
    script = runpy.run_path(str(ROOT / "scripts/make_docs.py"))
    assert not script["main"](check=True), capsys.readouterr().err
    page = script["SETTINGS"].read_text("utf-8").replace("| 4000 |", "| 400 |")
    assert len(list(script["faults_of_settings"](page.replace("`profile`", "`board`")))) == 3


@each_page(Path.exists)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
