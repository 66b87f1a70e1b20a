"""The config's `references` and `creators`. Its schema has checked their form."""

from typing import Any

from chartlint.config.file import ConfigFile
from chartlint.kube import apis
from chartlint.model.data import KeyPath, dig, dotted, list_at
from chartlint.model.facts import ExtraFacts


def read_extra_facts(file: ConfigFile, data: dict[str, Any]) -> ExtraFacts:
    def texts(*path: str | int) -> list[str]:
        return [text for _, text in file.texts(data, *path)]

    def reference(at: KeyPath) -> dict[str, Any]:
        row, holders = dig(data, *at), [_checked_type(file, *holder) for holder in file.texts(data, *at, "in")]
        if "key" in row and holders != ["Pod"]:
            raise file.error((*at, "key"), f"{dotted((*at, 'key'))} is checked only in a row with `in: Pod`")
        if "port" in row and row["kind"] != "Service":
            raise file.error((*at, "port"), f"{dotted((*at, 'port'))} is checked only in a row with `kind: Service`")
        return {"at": "", **row, "in": holders, "port": texts(*at, "port")}

    def creator(at: KeyPath) -> dict[str, Any]:
        row = dig(data, *at)
        sources = ((*at, "keys", index) for index in range(len(list_at(row, "keys"))))
        keys = [{"at": texts(*source, "at"), "unless": texts(*source, "unless")} for source in sources]
        return {**row, "by": _checked_type(file, (*at, "by"), row["by"]), "names": texts(*at, "names"), "keys": keys}

    def rows(key: str) -> list[KeyPath]:
        return [(key, index) for index in range(len(list_at(data, key)))]

    return ExtraFacts(tuple(map(reference, rows("references"))), tuple(map(creator, rows("creators"))))


def _checked_type(file: ConfigFile, at: KeyPath, written: str) -> str:
    """A kind without its group would match nothing, and give no warning."""
    api_versions = [api.api_version for api in apis.of_kind(written)]
    if "/" in written or "v1" in api_versions:
        return written
    served = [api.api_version for api in apis.of_kind(written) if not api.removed]
    group = served[-1].partition("/")[0] if served else "example.com"
    raise file.error(at, f"{written} needs its API group, as in {group}/{written}")
