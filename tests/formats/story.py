"""An invented week, lived on a real hub and cloud, and what each then holds."""

from datetime import datetime, timedelta, timezone

from lapel import Turn
from lapel.types.inputs import Document, Sighting
from lapel_edge import uplink

PASSPHRASE = "a passphrase for the fixtures"
ACCOUNT = "ines"
MONDAY = datetime(2026, 3, 9, 9, 0, tzinfo=timezone(timedelta(hours=1)))

_SYNCED = {
    "name": "My name is Ines Varga.",
    "health": "I am allergic to penicillin.",
    "secret": "The door code is 4821.",
    "old home": "I live in Porto.",
    "new home": "I moved to Lisbon.",
    "how": "To make cold brew, first grind the beans, then soak them overnight, then filter it.",
    "promise": "I will send Tomas the budget by Friday.",
    "passport": "I keep my passport in the desk drawer.",
    "likes": "I love kayaking. I work at Nordwind. My sister Dora lives in Ghent.",
    "erased": "The zeppelin tour was a disaster.",
    "withdrawn": "The mediation with the landlord went badly.",
    "erased, unsent": "The quokka exhibit was closed.",
    "edited, unsent": "The plumber comes at nine.",
    "erased in the cloud": "The marzipan was stale.",
    "edited in the cloud": "The ferry leaves from pier three.",
}


def live(memory, cloud):
    """Leaves changes waiting on both sides."""
    uplink.pair(memory, cloud.url, cloud.directory.invite(ACCOUNT))
    said = {
        ref: memory.add(Turn(text, at=MONDAY + timedelta(hours=3 * place), ref=ref))[0].id
        for place, (ref, text) in enumerate(_SYNCED.items())
    }
    later = MONDAY + timedelta(days=3)
    memory.add(Turn("Café Ødegård serves 抹茶 on Sundays.", "Tomas", later, "scripts"))
    memory.add_document(Document("The boiler is serviced each October.", "Boiler", at=later))
    memory.see([Sighting("PLATFORM 7\nCoimbra", later + timedelta(hours=3), "frame.jpg")])
    uplink.sync(memory)
    memory.edit(said["passport"], "I keep my passport in the hall cupboard.")
    memory.forget(said["erased"])
    memory.forget(next(f.id for f in memory.records("semantic") if "kayaking" in f.text))
    memory.make_private(said["withdrawn"])
    uplink.sync(memory)

    memory.add(Turn("The violin lesson is in room twelve.", at=later + timedelta(days=1)))
    memory.edit(said["edited, unsent"], "The plumber comes at eleven.")
    memory.forget(said["erased, unsent"])
    replica = cloud.directory.memory(ACCOUNT)
    replica.edit(said["edited in the cloud"], "The ferry leaves from pier five.")
    replica.forget(said["erased in the cloud"])


def contents(memory):
    records = memory.records(outdated=True)
    return {
        "records": [record.to_json() for record in records],
        "history": [step.to_json() for record in records for step in memory.history(record.id)],
        "tombstones": memory.store.database.column("SELECT id FROM tombstones ORDER BY id"),
    }


def people(memory):
    return [each.name for each in memory.people.all()]


def hub_contents(memory):
    vault = {entry.id: memory.vault.reveal(entry.id) for entry in memory.records("vault")}
    return contents(memory) | {"vault": vault, "pending": uplink.pending(memory)}
