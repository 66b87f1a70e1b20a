"""Jobs and CronJobs."""

import re
from collections.abc import Iterator

from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError
from chartlint.kube.validation.formats import not_empty, not_negative, one_of, quoted, required, since, too_long
from chartlint.kube.validation.workloads import LONGEST_LABEL, WITH_SPEC, mounts, restarts

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_CRON_RANGES = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _DAYS))
_CRON_WORDS = re.compile(r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every .*)")
_ZONE = re.compile(r"^(CRON_)?TZ=\S* +")


def _name_fits_a_label(job: FieldNode) -> Iterator[ValidationError]:
    name = job["metadata"]["name"]
    if len(name.value or "") > LONGEST_LABEL and not job["spec"]["manualSelector"]:
        yield too_long(name, LONGEST_LABEL)


def _selector_is_generated(spec: FieldNode) -> Iterator[ValidationError]:
    """The server fills it in, and then takes only the labels that it gives a Job's Pods itself."""
    keys = (key for key, _ in spec["selector"]["matchLabels"].entries())
    if not spec["manualSelector"] and any(not key.endswith(("job-name", "controller-uid")) for key in keys):
        yield spec["selector"].lacks("needs manualSelector: true", "`selector` not auto-generated", "remove it")


def _no_selector(spec: FieldNode) -> Iterator[ValidationError]:
    if "selector" in spec:
        yield spec["selector"].rejected("cannot be set in a CronJob", "`selector` will be auto-generated", "remove it")


def _schedule(node: FieldNode) -> Iterator[ValidationError]:
    written = _ZONE.sub("", node.value or "")
    if not written or _CRON_WORDS.fullmatch(written):
        return
    parts = written.split()
    if len(parts) != len(_CRON_RANGES):
        yield node.rejected(f"is {quoted(written)}, but must have five fields", "Invalid value")
        return
    for part, (least, most, names) in zip(parts, _CRON_RANGES, strict=True):
        for number in re.findall(r"(?<![/0-9])[0-9]{1,9}", part):
            if not least <= int(number) <= most:
                yield node.rejected(f"has {number} where it takes {least} to {most}", "Invalid value")
        for word in re.findall(r"[A-Za-z#]+", part):
            if word.lower() not in names:
                yield node.rejected(f"has {quoted(word)}, which Kubernetes' cron does not know there", "Invalid value")
        for first, last in re.findall(r"([0-9]{1,9})-([0-9]{1,9})", part):
            if int(first) > int(last):
                yield node.rejected(f"has the range {first}-{last}, which runs backwards", "Invalid value")


def _no_zone(schedule: FieldNode) -> Iterator[ValidationError]:
    if _ZONE.match(schedule.value or ""):
        yield schedule.rejected("cannot name a time zone", "cannot use TZ or CRON_TZ in schedule", "use spec.timeZone")


TABLE: Table = {
    "batch/v1/Job": {"spec": (required, _selector_is_generated), WHOLE: (_name_fits_a_label,)},
    "batch/v1/JobSpec": {
        **dict.fromkeys(("parallelism", "completions", "backoffLimit", "activeDeadlineSeconds"), (not_negative,)),
        "template": (restarts("Never", "OnFailure"),),
        WHOLE: (mounts,),
    },
    "batch/v1/CronJob": WITH_SPEC,
    "batch/v1/JobTemplateSpec": {"spec": (required, _no_selector)},
    "batch/v1/CronJobSpec": {
        "schedule": (required, _schedule, since(29, _no_zone)),
        "timeZone": (since(27, not_empty),),
        "jobTemplate": (required,),
        "concurrencyPolicy": (one_of("Allow", "Forbid", "Replace"),),
    },
}
