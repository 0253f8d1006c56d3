"""Storing an import that has passed the gate, in transactions short enough for a running hub."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from lapel.exports.import_staging import Fate, Staged, Staging
from lapel.exports.schema import CheckpointLine, IntervalLine, PictureVector, RecordLine
from lapel.memory import Memory
from lapel.models.siglip_labels import load_vocabulary
from lapel.privacy.masks import mask_ref, written
from lapel.privacy.screener import Screened
from lapel.privacy.vault import Vault
from lapel.settings import IMAGE_MODEL
from lapel.store.history import Cause
from lapel.store.intervals import Interval
from lapel.store.jobs import Stage
from lapel.store.redaction_ids import RedactionIds
from lapel.types.inputs import ImageVector
from lapel.types.kinds import Kind
from lapel.types.records import Operation, Record, Role, Source
from lapel.types.vectors import restore

_REPLACED = Cause(Operation.DELETE, "an imported fact replaced it")
_TO_STORE = (Fate.PASSED, Fate.MASKED)


class _ReceivingVault(Vault):
    def adopt(self, id: str, value: str) -> None:
        """Seal an entry's value. Unlike `correct`, it adds no version or history step."""
        self._seal(id, value)


class ImportCommit:
    def __init__(self, memory: Memory) -> None:
        self.added = 0
        self._memory = memory
        self._store = memory.store
        self._gate = memory.writer.gate
        self._vault = _ReceivingVault(memory.store, memory.writer.keys)

    def store_secrets(self, staging: Staging, *, lone_words: bool) -> None:
        """Store the vault entries whose value is, or is not, a single word of letters.

        The gate masks whatever the vault knows. A one-word password may be an ordinary word in
        earlier turns, so those entries are stored only after the rest has passed the gate.
        """
        for batch in staging.batches(Fate.NEW, Fate.SECRET, kind=Kind.VAULT):
            for staged in batch:
                staging.update(replace(staged, fate=Fate.SECRET))
                if str(staged.line.value).isalpha() == lone_words:
                    with self._store.transaction():
                        self._store_record(staged)

    def store_the_rest(self, staging: Staging, secrets: Mapping[str, Sequence[Screened]]) -> None:
        self._store_passed(staging, secrets)
        self.store_secrets(staging, lone_words=True)
        for batch in staging.batches(*_TO_STORE, Fate.HELD):
            with self._store.transaction():
                for staged in batch:
                    self._link(staging, staged)
        for others in chain(staging.others("stretch"), staging.others("bookmark")):
            with self._store.transaction():
                for line in others:
                    if isinstance(line, IntervalLine):
                        self._store_interval(line)
                    elif isinstance(line, CheckpointLine):
                        self._store.checkpoints.set_if_missing(line.name, line.position)

    def _store_passed(self, staging: Staging, secrets: Mapping[str, Sequence[Screened]]) -> None:
        values = {
            caught.finding.value
            for screened in chain.from_iterable(secrets.values())
            for caught in screened.caught
        }
        repeats = [written(value) for value in values if not value.isalpha()]
        for batch in staging.batches(*_TO_STORE):
            with self._store.transaction():
                for staged in filter(self._store_record, batch):
                    self._gate.keep_secrets(secrets.get(staged.line.id, ()))
                    # The gate screened this record before these secrets were in the vault, so it is
                    # queued to be screened again.
                    if any(repeat.search(staged.line.text) for repeat in repeats):
                        self._store.jobs.add([staged.line.id], Stage.GATE)

    def _store_record(self, staged: Staged) -> bool:
        line, store = staged.line, self._store
        source_ids = {span.id for span in line.sources if span.role is not Role.REPEATS}
        if store.has_known(line.id) or any(map(store.is_erased, source_ids)):
            return False  # the hub has stored it, or erased a source, meanwhile
        store.put(line.record(), vector=staged.vector)
        n = store.derivations.number(line.id)
        for step in line.history:
            cause = Cause(step.operation, step.reason, step.author, step.source)
            store.history.note(n, cause, step.at, step.text_before)
        RedactionIds(store.database).adopt(line.id, line.marks)
        store.pictures.keep(line.id, line.thumbnail, self._usable(line.picture_vector))
        if line.annotation:
            metadata = self._memory.agents.screen().masked(line.annotation.metadata)
            store.metadata.keep(line.id, line.annotation.batch, metadata)
        if line.value is not None:
            self._vault.adopt(line.id, line.value)
        if line.fields.get("via_cloud"):
            store.jobs.finish([line.id], Stage.LOCAL)  # not before its facts are here: see `_link`
        self.added += 1
        return True

    def _link(self, staging: Staging, staged: Staged) -> None:
        """Add jobs, echoes and retirements, which need records from later in the file."""
        line, store = staged.line, self._store
        is_new = staged.fate is not Fate.HELD
        if line.unread or (is_new and line.fields.get("via_cloud")):
            store.jobs.add([line.id])
        for echo in line.echoes:
            if store.get(echo.id) and store.get(line.id):
                store.note_echoes(echo.id, [Source(line.id, echo.start, echo.end)])
        if line.replaced_by and not is_new:
            successor = staging.get_all([line.replaced_by]).get(line.replaced_by)
            if successor and successor.fate is Fate.PASSED and (held := store.get(line.id)):
                self._retire(held, line)

    def _retire(self, held: Record, line: RecordLine) -> None:
        """Retire the hub's copy of a fact whose replacement the import has brought."""
        if line.valid_until and not held.outdated:
            retired = replace(held, valid_until=line.valid_until, replaced_by=line.replaced_by)
            self._store.put(retired, _REPLACED)

    def _usable(self, given: PictureVector | None) -> ImageVector | None:
        """The image vector, unless it is blank or has the wrong length.

        One vector of an odd length would break every search for a picture.
        """
        if given is None or not any(given.values):
            return None
        width = self._store.pictures.vector_width(given.model)
        if given.model == IMAGE_MODEL:
            width = load_vocabulary(given.model).vectors.shape[1]
        fits = width in (None, len(given.values))
        return ImageVector(given.model, restore(given.values)) if fits else None

    def _store_interval(self, line: IntervalLine) -> None:
        until = min(line.until, self._store.clock())  # no file may mute what is still to come
        interval = Interval(line.since, until, mask_ref(line.source), mask_ref(line.reason))
        self._store.intervals.add(line.kind, interval)
