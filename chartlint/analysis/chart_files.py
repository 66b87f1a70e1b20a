"""The files of a chart as its author wrote them."""

import posixpath

from chartlint.documents.source import Source
from chartlint.model.release import ChartSource


def file_of(chart: ChartSource, name: str) -> Source:
    return Source.of(posixpath.normpath(posixpath.join(chart.directory, name)), chart.files.get(name, b""))
