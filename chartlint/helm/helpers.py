"""A chart's named templates as plain text, which is enough to tell what is not worth a render."""

import re

from chartlint.helm.chart import Chart

_DEFINE = re.compile(r'\{\{-?\s*define\s+"([^"]+)"')


def helper_texts(chart: Chart) -> dict[str, str]:
    """Each runs up to the next `define`. Those that share a name are joined."""
    texts: dict[str, str] = {}
    for _, each in chart.tree():
        for name, data in each.files.items():
            if name.startswith("templates/") and b"define" in data:
                _, *parts = _DEFINE.split(data.decode(errors="replace"))
                for helper, text in zip(parts[::2], parts[1::2], strict=True):
                    texts[helper] = texts.get(helper, "") + text
    return texts
