"""The diff for programs. Fields are only ever added."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from chartlint.model.diff import Action, Diff, ObjectChange, ReleaseChange
from chartlint.model.location import Location


def write(diff: Diff) -> str:
    actions = Counter(obj.action for change in diff.changes for obj in change.objects)
    report = {
        "base": diff.base,
        "changes": list(map(_change, diff.changes)),
        "left_out": [
            {"cluster": change.cluster, "release": _title(change), **asdict(entry)}
            for change in diff.releases
            for entry in change.left_out
        ],
        "unchecked": [
            {"subject": entry.subject, "kind": entry.kind, "reason": entry.reason, "remedy": entry.remedy}
            for entry in diff.not_compared
        ],
        "summary": {
            "releases": len(diff.changes),
            **{action.value: actions[action] for action in Action},
            "unchecked": len(diff.not_compared),
        },
    }
    return json.dumps(report, indent=2) + "\n"


def _title(change: ReleaseChange) -> str:
    return f"{change.release} with {change.values}" if change.values else change.release


def _change(change: ReleaseChange) -> dict[str, Any]:
    return {
        "cluster": change.cluster,
        "release": _title(change),
        "action": change.action,
        "highlights": [
            {"topic": highlight.topic, "text": highlight.text, "old": highlight.old, "new": highlight.new}
            for highlight in change.highlights
        ],
        "objects": list(map(_object, change.objects)),
    }


def _object(obj: ObjectChange) -> dict[str, Any]:
    return {
        "api_version": obj.api_version,
        "kind": obj.kind,
        "namespace": obj.namespace,
        "name": obj.name,
        "action": obj.action,
        "effect": obj.effect,
        "source": _source(obj.source),
        "fields": [
            {"path": field.path, "old": field.old, "new": field.new, "source": _source(field.source)}
            for field in obj.fields
        ],
    }


def _source(location: Location | None) -> dict[str, Any] | None:
    return {"file": location.file, "line": location.line, "revision": location.revision} if location else None
