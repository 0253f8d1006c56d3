"""WhatsApp's "Export chat", from Android or an iPhone, in any language."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from lapel.text.word_lists import word_lists
from lapel_edge.importers.chat_stamps import Stamp, possible_orders, stamp_of
from lapel_edge.importers.items import (
    ChatMessage,
    DateOrder,
    ImportedChat,
    Item,
    Problem,
    Skipped,
    speaker_named,
)
from lapel_edge.importers.labels import is_field

CHAT_NAME = re.compile(r"(?:_?chat|.*whatsapp).*\.txt", re.IGNORECASE)
"""What the phones call the text of a chat."""

_LISTS = word_lists(__file__, "whatsapp")
_NOTICES = frozenset(_LISTS["notices"])
_OWN = "\u200e"
"""The left-to-right mark, with which an iPhone begins whatever WhatsApp wrote itself."""
_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_OTHER_MARKS = re.compile("[\u200f\u202a-\u202e\u2066-\u2069]")
_SAID = re.compile(r"(?P<sender>.{1,80}?)(?:: |:$|：|:(?=[^\w\s/]))(?P<body>.*)")
_QUOTING = re.compile(r'\S+ .*(?:["“„«「].*: .*["”“»」]\.?)')
"""A notice that quotes a group's name with a colon in it."""
_FILE = r"(?P<name>[^<>:/\\]{1,200}\.\w{0,5})"
_ATTACHED_IOS = re.compile(rf"<[^<>:：]{{1,30}}[:：] ?{_OWN}?{_FILE} ?>")
_ATTACHED_ANDROID = re.compile(rf"{_FILE} ?[(<（](?P<words>[^()<>]{{2,40}})[)>）]")
_OWN_NAME = re.compile(
    r"(?:[A-Z]{3}-(\d{4})(\d\d)(\d\d)-WA\d|(?:\d+-[A-Z]+-)?(\d{4})-(\d\d)-(\d\d)-[\dA-Z])"
)
_OMITTED = re.compile(
    r"<(?:[^\W\d_]+(?:[ -][^\W\d_]+){1,5}|[^\x00-\x1f!-~]{2,40})>"
    r"|(?:image|video|audio|sticker|GIF|Contact card|.*\.\w+ (?:• .* )?document) omitted"
)
_REMARK = re.compile(rf"(?P<own>{_OWN}?)<(?P<words>[^<>\n]{{4,60}})>$")
_VOTES = re.compile(r"\n[^\n:]{2,20}: .*\(\W?\d+ \w+\)$")
"""The end of a poll, whose counts change."""
_ENCRYPTED = re.compile(r"Messages (?:and calls|to this \w+).* end-to-end encrypt")
_SECURITY = re.compile(r"Your security code with .* changed\.")
_DATED = re.compile(rf"{_OWN}?\[?\d+[-/.]\d+[-/.]\d+")
_LOGGER = re.compile(r"[a-z]\S*|[A-Z]+")
_LONGEST_HEADING = 500  # characters


@dataclass(slots=True)
class _Entry:
    line: int
    stamp: Stamp
    rows: list[str]
    is_marked: bool
    """An iPhone puts its mark before the stamp of a message that had a file."""


def read_whatsapp(text: str) -> Iterator[Item] | None:
    """The chat's items, or None if it is something else, such as a log or a diary."""
    heading, entries = _entries(text)
    read = [(entry, _message(entry)) for entry in entries]
    if not _is_chat(read):
        return None
    items: list[Item] = [Skipped("heading line") for _ in heading]
    items += [Skipped("system message") for _, message in read if not message]
    items += [
        Problem(f"the message after line {entry.line:,} has a date or a time that cannot be read")
        for entry, message in read
        if not message and any(map(_DATED.match, entry.rows[1:]))  # it would pass for the notice
    ]
    if said := [(entry, message) for entry, message in read if message]:
        items += _dated(said, entries)
    return iter(items)


def _entries(text: str) -> tuple[list[str], list[_Entry]]:
    heading: list[str] = []
    entries: list[_Entry] = []
    for number, written in enumerate(text.split("\n"), 1):
        line = _OTHER_MARKS.sub("", written).replace("\u202f", " ").strip()
        bare = line.replace(_OWN, "")
        if stamp := stamp_of(bare, entries[0].stamp if entries else None):
            rest = _after(line, stamp.end)
            entries.append(_Entry(number, stamp, [rest], line.startswith(_OWN)))
        elif line:
            (entries[-1].rows if entries else heading).append(line)
            if not entries and sum(map(len, heading)) > _LONGEST_HEADING:
                break
    return heading, entries


def _after(line: str, length: int) -> str:
    """What follows the first `length` characters that are not marks."""
    end = length
    while (needed := length + line.count(_OWN, 0, end)) > end:
        end = needed
    return line[end:]


def _message(entry: _Entry) -> ChatMessage | None:
    """None for what WhatsApp says itself."""
    first, *more = entry.rows
    said = _SAID.fullmatch(first)
    if not said or (re.search('["“„«「]', said["sender"]) and _QUOTING.fullmatch(first[:400])):
        return None
    sender = speaker_named(_MARKS.sub("", said["sender"]).lstrip("~ "))
    body, edited = _without_remark("\n".join([said["body"].strip(), *more]))
    if found := _file_in(body, entry):
        name, caption = found
        return ChatMessage(sender, _plain(caption), has_file=True, file_name=name, edited=edited)
    text = _plain(body)
    if _is_notice(text) or (entry.stamp.in_brackets and _is_marked_notice(body)):
        return None
    return ChatMessage(sender, text, edited=edited or bool(_VOTES.search(body)))


def _without_remark(body: str) -> tuple[str, bool]:
    remark = _REMARK.search(body)
    if remark and remark.start() and not _ATTACHED_IOS.search(remark[0]):
        is_known = any(word in remark["words"].lower() for word in _LISTS["edited"])
        if is_known or (remark["own"] and " " in remark["words"]):
            return body[: remark.start()].strip(), True
    return body, False


def _file_in(body: str, entry: _Entry) -> tuple[str | None, str] | None:
    """The name of the message's file, unless that was left out of the export, and its caption."""
    first, _, rest = body.replace(_OWN, "").partition("\n")
    match = _ATTACHED_IOS.search(body)
    if match and (entry.is_marked or re.match(r"\d{8}-", match["name"]) or match[0] == first):
        return match["name"].strip(), _caption(body[: match.start()]) + body[match.end() :]
    match = _ATTACHED_ANDROID.fullmatch(first)
    if match and (_OWN_NAME.match(first) or match["words"].lower() in _LISTS["attached"]):
        return match["name"], "" if rest == match["name"] else rest
    if entry.is_marked and entry.stamp.in_brackets and _OWN in body and not _is_content(body):
        return None, _caption(body)
    return (None, rest) if _OMITTED.fullmatch(first[:400]) else None


def _caption(body: str) -> str:
    """What the sender wrote, without the count of pages that follows a document's name."""
    return body.partition(_OWN)[0].rstrip("• ")


def _is_notice(text: str) -> bool:
    is_listed = not text or text.lower().rstrip(".。") in _NOTICES
    return is_listed or bool(_ENCRYPTED.match(text) or _SECURITY.match(text))


def _is_marked_notice(body: str) -> bool:
    return body.startswith(_OWN) and not _is_content(body)


def _is_content(body: str) -> bool:
    """Whether it is a poll or a location, which are marked as WhatsApp's own but are not."""
    first = body.partition("\n")[0]
    return body.startswith(_OWN) and (first.endswith(":") or ": http" in first)


def _plain(text: str) -> str:
    return " ".join(_MARKS.sub("", text).split())


def _is_chat(read: Sequence[tuple[_Entry, ChatMessage | None]]) -> bool:
    if not read:
        return False
    if any(_shows_whatsapp(entry, message) for entry, message in read):
        return True
    stamp, senders = read[0][0].stamp, [message.sender for _, message in read if message]
    if 2 * len(senders) < len(read) or 2 * sum(map(is_field, senders)) >= len(senders):
        return False
    if stamp.has_seconds and not stamp.in_brackets and all(map(_LOGGER.fullmatch, senders)):
        return False
    if stamp.is_iso:
        # Transcripts are stamped like this too, but have no line without a speaker.
        return not read[0][1] and not stamp.has_seconds
    return len(read) > 1 or len(read[0][0].rows) == 1


def _shows_whatsapp(entry: _Entry, message: ChatMessage | None) -> bool:
    if message:
        is_omitted = "omitted" in entry.rows[0] or _OWN in entry.rows[0]
        return message.has_file and (is_omitted or bool(message.file_name))
    return _OWN in entry.rows[0] or bool(_ENCRYPTED.search(entry.rows[0][:400]))


def _dated(said: Sequence[tuple[_Entry, ChatMessage]], entries: Sequence[_Entry]) -> Iterator[Item]:
    # The notice that opens a chat may be dated after the messages that follow it.
    stamps = [each.stamp for each in entries if each is not entries[0] or each is said[0][0]]
    orders = possible_orders(stamps, list(_named_days(said)))
    orders = [order for order in orders if entries[0].stamp.day(order)] or orders
    timed = []
    for entry, message in said:
        times = {order: at for order in DateOrder if (at := entry.stamp.time(order))}
        if times.keys() >= set(orders):
            written = entry.stamp.mark.join(entry.stamp.fields)
            timed.append(
                replace(
                    message,
                    times=times,
                    line=entry.line,
                    written_date=written,
                    has_seconds=entry.stamp.has_seconds,
                )
            )
        else:
            yield Problem(f"line {entry.line:,} has a date or a time that cannot be read")
    if timed:
        yield ImportedChat(timed, orders)


def _named_days(said: Sequence[tuple[_Entry, ChatMessage]]) -> Iterator[tuple[Stamp, date]]:
    for entry, message in said:
        if match := _OWN_NAME.match(message.file_name or ""):
            with suppress(ValueError):
                yield entry.stamp, date(*map(int, filter(None, match.groups())))
