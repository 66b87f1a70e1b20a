"""What `.chartlint.yaml` says, with the flags that override it."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.config.patterns import Patterns
from chartlint.config.selectors import family_of
from chartlint.config.values_sets import ValuesSet
from chartlint.config.versions import Versions
from chartlint.kube.crds import CustomApi
from chartlint.model.errors import ChartlintError
from chartlint.model.facts import NO_EXTRA_FACTS, ExtraFacts
from chartlint.model.target import Target

if TYPE_CHECKING:
    from chartlint.config.custom import CustomRule
    from chartlint.flux.consumers import Consumer

ON, OFF = "on", "off"  # a rule's setting is one of these, or a level
DEFAULT_VALUES = "default"  # the values set that replaces the render with the chart's own values
NAMES = (".chartlint.yaml", ".chartlint.yml")
BASELINE_NAME = ".chartlint-baseline.json"


@dataclass(frozen=True)
class Section:
    """The top of the config, or one of its overrides."""

    paths: Patterns | None = None  # None for the top
    versions: Versions = field(default_factory=Versions)
    settings: Mapping[str, str] = field(default_factory=dict)  # by rule or family
    values: Mapping[str, ValuesSet] = field(default_factory=dict)  # by name
    origin: str = ""  # its file and line
    deployer: str = ""  # of standalone charts


@dataclass(frozen=True)
class Config:
    """Paths are relative to the repository's root, and a directory's ends in `/`."""

    file: Path | None = None
    sections: tuple[Section, ...] = ()
    exclude: Patterns = field(default_factory=Patterns)
    crds: tuple[Path, ...] = ()  # files
    apis: frozenset[CustomApi] = frozenset()
    mirrors: tuple[Path, ...] = ()
    sources: Mapping[str, Path] = field(default_factory=dict)  # by URL
    consumers: "tuple[Consumer, ...]" = ()
    facts: ExtraFacts = NO_EXTRA_FACTS
    custom_rules: "tuple[CustomRule, ...]" = ()
    allow_unchecked: bool = False
    built_in_rules: tuple[str, ...] = ()  # the ids that it was read with
    # From the command line.
    versions: Versions = field(default_factory=Versions)
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    # For the `--base` revision: its own config, which says what each values set held then.
    earlier: "Config | None" = None

    def targets(self, paths: Sequence[str] = ()) -> tuple[Target, ...]:
        versions = Versions()
        for section in self._sections_for(paths):
            versions = section.versions.over(versions)
        return self.versions.over(versions).targets()

    @property
    def snapshots(self) -> list[Path]:
        versions = (self.versions, *(section.versions for section in self.sections))
        return [entry.snapshot.path for entry in versions if entry.snapshot]

    def values_sets(self, chart: str) -> dict[str, ValuesSet]:
        sets = {name: values for section in self._sections_for([chart]) for name, values in section.values.items()}
        earlier = self.earlier.values_sets(chart) if self.earlier else {}
        return {name: earlier.get(name, values) for name, values in sets.items()}

    def deployer(self, paths: Sequence[str] = ()) -> str:
        return next(filter(None, reversed([section.deployer for section in self._sections_for(paths)])), "")

    def setting(self, rule: str, paths: Sequence[str] = ()) -> str:
        return self._setting(rule, list(self._sections_for(paths)))

    def is_ever_on(self, rule: str) -> bool:
        """Whether it is on for any path."""
        sections = self.sections or [Section()]
        return any(self._setting(rule, [sections[0], section]) != OFF for section in sections)

    def _sections_for(self, paths: Sequence[str]) -> Iterator[Section]:
        return (section for section in self.sections if section.paths is None or section.paths.match(*paths))

    def _setting(self, rule: str, sections: Sequence[Section]) -> str:
        """A flag overrides a section, a later section an earlier one, and a rule id a family."""
        family = family_of(rule)
        is_chosen = rule in self.select or (family not in self.ignore and (not self.select or family in self.select))
        if rule in self.ignore or not is_chosen:
            return OFF
        for section in reversed(sections):
            for key in (rule, family):
                setting = section.settings.get(key)
                if setting and not (setting == OFF and (rule in self.select or key in self.select)):
                    return setting
        return ON


def config_of(root: Path, rules: Collection[str], named: Path | None = None) -> Config:
    """A run without a config file imports nothing more."""
    found = [named] if named else sorted(path for path in root.glob(".*") if path.name.lower() in NAMES)
    if not found:
        return Config()
    if found[1:]:
        raise ChartlintError(f"both {' and '.join(map(os.path.relpath, found))} exist; keep one")
    from chartlint.config.load import load

    return load(found[0], rules, root)
