"""`lapel doctor --repair`, and its account of what was lost."""

from collections.abc import Iterator
from dataclasses import asdict

from lapel.mending.repairing import Losses, Repair, repair
from lapel.settings import default_home
from lapel_edge.cli.options import passphrase, require_store
from lapel_edge.cli.output import counted, print_json, say

_HELD_IN = {
    "records": "memories",
    "sources": "links from facts to their turns, which `forget` follows",
    "echoes": "links from facts to private turns, which `forget` follows",
    "history": "earlier versions",
    "tombstones": "erasures, so that an import or a sync may bring forgotten records back",
    "jobs": "work that was waiting (see `lapel refile`)",
    "secrets": "vault values",
    "fingerprints": "the hashes by which a secret is known again",
    "masks": "the exact words under masks, which `lapel vault unmask` puts back",
    "dismissed": "what you said is no secret, or not your name",
    "circumstances": "which turns were overheard, and which you said are not private",
    "meta": "the pairing, the devices, the recovery key and the LLM's key (see `lapel status`)",
    "stretches": "muted and forgotten times, and gaps (see `lapel status`)",
    "bookmarks": "which recordings were taken in already",
    "tokens": "API tokens",
    "passwords": "the login password",
    "thumbnails": "thumbnails",
    "picture_vectors": "what pictures are found by",
    "wearer_prints": "the wearer's voice (see `lapel voices`)",
    "turn_prints": "other people's voices",
}


def repair_store(as_json: bool) -> None:
    done = repair(require_store(default_home()), passphrase())
    if as_json:
        print_json(_as_json(done))
    else:
        for line in _account(done):
            say(line)


def _account(done: Repair) -> Iterator[str]:
    yield f"Found: {'; '.join(done.found) or 'no damage'}."
    if done.original is None:
        yield f"The indexes of {counted(done.records, 'record')} were made anew. Nothing was lost."
        return
    yield f"A new store holds all that could be read: {counted(done.records, 'record')}."
    losses = list(_losses(done.lost))
    yield from losses or ["Nothing was lost."]
    if losses and done.paired:
        yield "`lapel sync` brings back what had synced: no vault, core or private record."
    if done.backup:
        yield f"To go back to the last backup instead, run `lapel restore {done.backup} --replace`."
        yield "The backups made so far are no longer rotated: delete them when you are sure."
    elif losses:
        yield "To go back to a backup instead, run `lapel restore BACKUPS --replace`."
    yield (
        f"The damaged files are unchanged in {done.original}. They keep text that you forget "
        "from now on, so delete that folder once you no longer need it."
    )


def _losses(lost: Losses) -> Iterator[str]:
    if lost.records:
        span = ""
        if lost.since and lost.until:
            span = f", from {lost.since:%Y-%m-%d %H:%M} to {lost.until:%Y-%m-%d %H:%M} UTC"
        yield f"Lost: at least {counted(lost.records, 'record')}{span}."
    for id in lost.vault_values:
        yield f"Lost: the value of a vault entry. Give it again with `lapel vault set {id}`."
    if lost.tables:
        yield "Some of these may be missing:"
        yield from (f"  {_HELD_IN[table]}" for table in lost.tables if table in _HELD_IN)
        if others := [table for table in lost.tables if table not in _HELD_IN]:
            yield f"  bookkeeping ({', '.join(others)})"


def _as_json(done: Repair) -> dict[str, object]:
    since, until = (each and each.isoformat() for each in (done.lost.since, done.lost.until))
    return {
        **asdict(done),
        "lost": {**asdict(done.lost), "since": since, "until": until},
        "original": done.original and str(done.original),
        "backup": done.backup and str(done.backup),
    }
