"""Which names the hub takes for the wearer's: the one that they set, and clear introductions."""

from dataclasses import replace

from lapel.errors import InputError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.names import NAME_PREDICATE, name_facts, name_pattern
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.history import Cause
from lapel.types.inputs import ME
from lapel.types.kinds import CoreFact, EntityType, Kind
from lapel.types.records import Author, Operation, Record

_SET = Cause(Operation.ADD, "set as your name", Author.USER)
_REPLACED = Cause(Operation.DELETE, "another name was set", Author.USER)


def accepts_name(store: Store, vault: Vault, name: str, overheard: bool) -> bool:
    """Whether to take `name` as the wearer's.

    Once the user has set their name, an overheard one is a quotation or was misheard.
    """
    if vault.is_dismissed(name.casefold(), NAME_PREDICATE):
        return False
    return not (overheard and any(fact.author is Author.USER for fact in name_facts(store)))


def checked_name(name: str) -> str:
    name = " ".join(checked_text(name, "name", MAX_NAME_LENGTH).split())
    is_a_name = name_pattern([name]) and any(map(str.isalpha, name)) and not {*"[]"} & {*name}
    if not is_a_name or name.lower() == ME:
        raise InputError(f"{name!r} cannot be a name: give it as people say it")
    return name


def set_name(store: Store, vault: Vault, name: str) -> Record:
    """Sets the wearer's name. Their other names are retired, and stay masked."""
    name = checked_name(name)
    fields = CoreFact(ME, NAME_PREDICATE, name, subject_type=EntityType.PERSON, topic="identity")
    with store.transaction():
        vault.reconsider(name)
        current = [fact for fact in name_facts(store) if not fact.outdated]
        new = next((f for f in current if f.object == name and not f.sources), None) or store.put(
            Record(
                kind=Kind.CORE,
                text=f"My name is {name}",
                fields=fields,
                at=store.clock(),
                speaker=ME,
                private=True,
                author=Author.USER,
            ),
            _SET,
        )
        for old in current:
            if old.id != new.id:
                store.put(
                    replace(old, valid_until=max(new.at, old.at), replaced_by=new.id), _REPLACED
                )
    return new
