"""Compares one object in two revisions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from chartlint.analysis.masking import masked, masked_text, with_leaves, with_masked_keys
from chartlint.diff.fields import Delta, deltas
from chartlint.diff.noise import NoiseFilter, is_checksum, is_generated
from chartlint.diff.state import Pair, State
from chartlint.model.data import KeyPath
from chartlint.model.diff import Action, Effect, FieldChange, LeftOut, Noise, ObjectChange
from chartlint.model.resource import Resource
from chartlint.model.unknown import legible


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    noise_filter: NoiseFilter
    secrets: frozenset[str]

    @property
    def action(self) -> Action:
        return Action.between(self.pair.old, self.pair.new)

    @cached_property
    def classified(self) -> list[tuple[Delta, Noise | None]]:
        old, new = self.pair.old or self.pair.predecessor, self.pair.new
        if not (old and new):
            return []
        return [(delta, self.noise_filter.classify(delta, old, new)) for delta in deltas(old.body, new.body)]

    @property
    def deltas(self) -> list[Delta]:
        return [delta for delta, noise in self.classified if not noise]

    @property
    def is_listed(self) -> bool:
        is_affected = self.pair.effect in (Effect.RECREATED, Effect.MOVED, Effect.MAY_BE_DELETED)
        return bool(self.deltas) or self.action is not Action.CHANGED or is_affected

    @cached_property
    def old(self) -> Resource | None:
        """Masked. Its second render is used only where that has been needed anyway."""
        old, new = self.pair.old or self.pair.predecessor, self.pair.new
        is_stable = bool(new and any(is_generated(delta, new) for delta in self.deltas))
        return self._masked(old, old.stable if is_stable else old.body) if old else None

    @cached_property
    def new(self) -> Resource | None:
        """Masked."""
        return self._masked(new, new.stable) if (new := self.pair.new) else None

    @cached_property
    def name(self) -> str:
        return self._text(self.pair.key.name)

    def __str__(self) -> str:
        return f"{self.pair.key.kind} {self.name}"

    def change(self) -> ObjectChange:
        """Its fields are in the order of `deltas`."""
        state = self.pair.new or self.pair.old
        assert state
        key, fields = self.pair.key, tuple(self._fields())
        return ObjectChange(
            state.resource.api_version,
            key.kind,
            self._text(key.namespace),
            self.name,
            self.action,
            self.pair.effect,
            fields,
            configures=self._text(self.pair.configures),
        )

    def left_out(self) -> Iterator[LeftOut]:
        key = self.pair.key
        for delta, noise in self.classified:
            if noise:
                yield LeftOut(noise, key.kind, self._text(key.namespace), self.name, self._text(delta.label))

    def _fields(self) -> Iterator[FieldChange]:
        if self.old and self.new:
            for delta in self.deltas:
                old, new = (with_masked_keys(side, self.secrets) for side in delta.values(self.old.body, self.new.body))
                yield FieldChange(self._text(delta.label), old, new)
        elif self.new and self.new.kind != "CustomResourceDefinition":  # a schema has thousands of lines
            body = {key: value for key, value in self.new.body.items() if key not in ("apiVersion", "kind")}
            yield FieldChange("", None, with_masked_keys(body, self.secrets))

    def _masked(self, state: State, body: dict[str, Any]) -> Resource:
        shown = masked(replace(state.resource, body=body), self.secrets)
        return replace(state.resource, body=with_leaves(shown, _as_shown))

    def _text(self, text: str) -> str:
        return masked_text(text, self.secrets)


def _as_shown(path: KeyPath, value: Any) -> Any:
    if is_checksum(path, value):  # a short secret can be guessed from it
        return "(checksum)"
    return legible(value) if isinstance(value, str) else value
