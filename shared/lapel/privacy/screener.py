"""Takes the secrets out of drafts, with all that the vault knows. It raises for no text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from lapel.errors import attempt
from lapel.models.embedder import Embedder
from lapel.privacy.drafts import Draft
from lapel.privacy.masks import Caught, Masked, mask_secrets
from lapel.privacy.qr import mask_frame
from lapel.privacy.redaction import with_text
from lapel.privacy.secrets import Background, Finding, Line, Opinion
from lapel.privacy.tagger import SecondOpinion
from lapel.privacy.tagger.network import load_tagger
from lapel.privacy.vault import Vault
from lapel.types.inputs import Origin
from lapel.types.kinds import Kind
from lapel.types.records import Record

Spared = Callable[[Finding], bool]
"""Says which findings are to stay unmasked."""


@dataclass(frozen=True, slots=True)
class Screened:
    """A record whose secrets are masked, and those secrets."""

    record: Record
    origin: Origin
    caught: Sequence[Caught] = field(default=(), repr=False)
    labels: Sequence[str] = ()
    """What a frame shows. They are added to its text after the judging, so as not to sway it."""
    failure: Exception | None = None
    """What a detector raised. The record may then still hold a secret, and so is private."""


class Screener:
    def __init__(self, vault: Vault | None, embedder: Embedder) -> None:
        self._vault = vault
        self._opinion = SecondOpinion(embedder)

    def background(
        self, earlier: Sequence[Record] = (), spared: Spared | None = None, *, heard: bool = False
    ) -> Background:
        vault = self._vault

        def is_dismissed(found: Finding) -> bool:
            dismissed = vault and vault.is_dismissed(found.value, found.label)
            return bool(dismissed or (spared and spared(found)))

        def is_common(word: str) -> bool:
            """In talk, a lone word that was only heard as a password may well be a name."""
            return load_tagger().knows(word) or (heard and not (vault and vault.is_verified(word)))

        known, recent = (vault.known(), vault.given_in(earlier)) if vault else (None, [])
        return Background(known, recent, is_dismissed, is_common)

    def screen(
        self, drafts: Sequence[Draft], first_new: int = 0, spared: Spared | None = None
    ) -> list[Screened]:
        """Those before `first_new` are stored already, and may turn out to hold a secret too."""
        earlier = [draft.record for draft in drafts[:first_new]]
        heard = any(draft.origin is Origin.HEARD for draft in drafts)
        background = self.background(earlier, spared, heard=heard)
        lines = [_line(draft) for draft in drafts]
        # The tagger learned from talk. Documents are full of numbers of other kinds.
        talk = all(draft.record.kind is not Kind.RESOURCE for draft in drafts)
        opinion = self._opinion if talk else None
        masked = attempt(lambda: mask_secrets(lines, first_new, background, opinion))
        if not isinstance(masked, Exception):
            return [_screened(draft, each) for draft, each in zip(drafts, masked, strict=True)]

        # Find the turns that make a detector fail, and screen the others together, as context.
        failures = [_failure_alone(line, background, opinion) for line in lines]
        sound = [draft for draft, failure in zip(drafts, failures, strict=True) if not failure]
        stored = failures[:first_new].count(None)
        if len(sound) == len(drafts):
            failures, sound = [masked] * len(drafts), []
        screened = iter(self.screen(sound, stored, spared) if sound else ())
        return [
            _by_rules_alone(draft, background, failure) if failure else next(screened)
            for draft, failure in zip(drafts, failures, strict=True)
        ]

    def screen_frame(self, draft: Draft) -> Screened:
        labels, background = draft.sighting.labels if draft.sighting else (), self.background()
        masked = attempt(lambda: mask_frame(_line(draft), background))
        if isinstance(masked, Exception):
            return Screened(replace(draft.record, private=True), draft.origin, (), labels, masked)
        private = draft.record.private or bool(masked.caught)
        record = replace(draft.record, text=masked.text, private=private)
        return Screened(record, draft.origin, masked.caught, labels)


def _line(draft: Draft) -> Line:
    return Line(draft.record.text, draft.record.speaker, draft.origin)


def _screened(draft: Draft, masked: Masked) -> Screened:
    return Screened(with_text(draft.record, masked.text), draft.origin, masked.caught)


def _failure_alone(line: Line, background: Background, opinion: Opinion | None) -> Exception | None:
    masked = attempt(lambda: mask_secrets([line], 0, background, opinion))
    return masked if isinstance(masked, Exception) else None


def _by_rules_alone(draft: Draft, background: Background, failure: Exception) -> Screened:
    masked = attempt(lambda: mask_secrets([_line(draft)], 0, background))
    whole = Masked(draft.record.text, [])
    screened = _screened(draft, whole if isinstance(masked, Exception) else masked[0])
    return replace(screened, record=replace(screened.record, private=True), failure=failure)
