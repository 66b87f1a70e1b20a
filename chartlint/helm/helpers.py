"""The text of a chart's named templates."""

from chartlint.helm.chart import Chart
from chartlint.template.syntax import parse


def helper_texts(chart: Chart) -> dict[str, str]:
    """The body of each `define`, by its name. Bodies that share a name are joined."""
    texts: dict[str, str] = {}
    for _, owner in chart.tree():
        for name, data in owner.files.items():
            if name.startswith("templates/") and b"define" in data:
                text = data.decode(errors="replace")
                for helper in parse(text).definitions:
                    texts[helper.name] = texts.get(helper.name, "") + text[helper.end : helper.body_end]
    return texts
