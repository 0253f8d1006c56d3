"""What a new user meets first: help, completion, settings, and extras that are missing."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from lapel.system.extras import install_command

RUNTIMES = {"onnxruntime", "onnx", "ctranslate2", "faster_whisper", "tokenizers", "safetensors"}
RUNTIMES |= {"huggingface_hub", "cv2", "rapidocr", "piper"}


def test_help_and_status_import_no_model_runtime(memory):
    memory.add("I keep my passport in the desk drawer")
    code = (
        "import sys; from lapel_edge.cli import app\n"
        "for command in '--help', 'status': app([command], standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    imported = set(out.stdout.splitlines()[-1].split())
    assert "lapel_cloud.cli" in imported and not imported & RUNTIMES


def test_bash_completes_commands_and_options_of_plugins_too(tmp_path):
    lines = {"clo": "cloud", "cloud service install --wo": "--worker"}
    script = "set -e; lapel --install-completion >/dev/null; source ~/.bashrc\n" + "".join(
        f"COMP_WORDS=(lapel {line}); COMP_CWORD={len(line.split())}\n"
        '$(complete -p lapel | grep -o "_[a-z_]*") lapel; echo "${COMPREPLY[@]}"\n'
        for line in lines
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "HOME": str(tmp_path)}
    run = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=variables)
    assert run.stdout.splitlines() == list(lines.values()), run.stderr


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('profile = "huge"', "profile"),
        ("[capture]\nspool_megabytes = 0", "capture.spool_megabytes"),
        (
            "[hearing]\nonly_waerer = true",
            "hearing.only_waerer: there is no such setting; hearing.only_wearer",
        ),
        ('llm = "local"', "llm"),
        ('timezone = "UTC"\nlanguage = en', "language"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_key(lapel, home, content, named):
    home.mkdir()
    (home / "settings.toml").write_text(content)
    for command in ["status"], ["run", "--port", "0"], ["models", "list"], ["config", "show"]:
        run = lapel(*command)
        (line,) = run.err.splitlines()
        assert (run.status, f"{home / 'settings.toml'}: {named}" in line) == (1, True), line


def test_config_can_mend_a_bad_setting(lapel, home):
    home.mkdir()
    (home / "settings.toml").write_text('language = "ko"\nprofile = "huge"')
    assert lapel("config", "set", "profile", "small", "--json").json["language"] == "ko"
    (home / "settings.toml").write_text("[hearing]\nonly_waerer = true")
    assert lapel("config", "unset", "hearing.only_waerer").status == 0
    assert "no such setting" in lapel("config", "unset", "hearing.only_waerer").err


def test_the_command_for_an_extra_names_its_packages_and_pip_takes_it():
    packages = []
    for extra in ("postgres", "bumble", "piper"):
        *program, package = shlex.split(install_command(extra))
        packages.append(package)
    assert [each.partition(">")[0] for each in packages] == [
        "psycopg[binary,pool]",
        "bumble",
        "piper-tts",
    ]
    subprocess.run([*program, *packages, "--dry-run", "--no-index", "--quiet"], check=True)
