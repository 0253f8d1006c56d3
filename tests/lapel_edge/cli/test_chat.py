import json

from typer.testing import CliRunner

from lapel_edge.cli import app


def lapel(*arguments, stdin=""):
    result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_chat_takes_lines_and_gives_one_json_value():
    lines = "Remember that my bike is in the shed\n\nWhere is it?\nNo, it's in the cellar\nexit\nHi"
    replies = json.loads(lapel("chat", "--json", stdin=lines))
    assert [each["action"] for each in replies] == ["remembered", "answered", "corrected"]
    assert "shed" in replies[1]["text"] and replies[1]["sources"]
    assert "cellar" in lapel("chat", stdin="Where is my bike?").splitlines()[0]
    assert json.loads(lapel("chat", "--json")) == []


def test_recap():
    lapel("remember", "Emily lives in Boston", "--speaker", "Ana", "--at", "2026-03-02T09:00")
    recap = json.loads(lapel("recap", "2026-03-02", "--json"))
    assert (recap["day"], recap["people"]) == ("2026-03-02", ["Ana", "Emily"])
    assert "New facts" in lapel("recap", "2 March 2026")
    assert recap["digest"]["text"] == lapel("recap", "2026-03-02").strip()
    assert "Ana" in lapel("recap", "2026-03-05", "--week")
    assert recap["facts"][0]["id"] in lapel("recap", "2026-03-02", "--full")
    assert "Nothing was remembered" in lapel("recap", "2020-01-01")


def test_brief():
    for day, text in ((2, "The garden looks lovely"), (3, "I will book the hall tomorrow")):
        lapel("remember", text, "--speaker", "Ana Lind", "--at", f"2020-03-0{day}T09:00")
    brief = json.loads(lapel("brief", "Ana", "--json"))
    assert brief["last_met"].startswith("2020-03-03T09:00")
    shown = lapel("brief", "Ana")
    assert "Last met on Tuesday 3 March 2020" in shown
    assert all(each["id"] in shown for each in brief["conversations"])
    (line,) = [each for each in shown.splitlines() if each.endswith("overdue")]
    assert line.startswith(*brief["overdue"]) and "due 2020-03-04" in line
