"""Remakes the README's picture from what chartlint prints for examples/shop.

python -m scripts.draw_example
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

ROOT = Path(__file__).parents[1]
PICTURE = ROOT / "docs/example.svg"
ARGUMENTS = ("check", "examples/shop", "--kube-version", "1.34")

_COLUMNS = 142
_CELL_WIDTH, _LINE_HEIGHT, _MARGIN = 7.8, 17, 16
_FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_PALETTE = [(72, 79, 88), (255, 123, 114), (63, 185, 80), (227, 179, 65), (88, 166, 255), (188, 140, 255)]
_THEME = TerminalTheme((13, 17, 23), (230, 237, 243), [*_PALETTE, (57, 197, 207), (177, 186, 196)])


def output() -> str:
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"FORCE_COLOR": "1"}
    command = [sys.executable, "-m", "chartlint", *ARGUMENTS]
    with tempfile.TemporaryDirectory() as directory:  # so that the project's other files have no say
        shutil.copytree(ROOT / "examples/shop", Path(directory, "examples/shop"))
        done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if done.returncode != 1:
        sys.exit(f"error: the example should give findings:\n{done.stderr}")
    return f"$ chartlint {' '.join(ARGUMENTS)}\n{done.stdout.rstrip()}"


def picture(ansi: str) -> str:
    """With the reader's own fonts: an image on a web page may load none."""
    console = Console(file=io.StringIO(), width=_COLUMNS)
    lines = Text.from_ansi(ansi).wrap(console, _COLUMNS)
    width, height = round(_COLUMNS * _CELL_WIDTH) + 2 * _MARGIN, len(lines) * _LINE_HEIGHT + 2 * _MARGIN
    top = _MARGIN - 4
    rows = [
        f'<text x="{_MARGIN}" y="{top + number * _LINE_HEIGHT}" xml:space="preserve">{_spans(line, console)}</text>'
        for number, line in enumerate(lines, 1)
        if line.plain
    ]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="{_FONTS}" font-size="13">'
    )
    kind = f'<rect width="{width}" height="{height}" rx="8" fill="{_THEME.background_color.hex}"/>'
    return "\n".join([head, kind, *rows, "</svg>"]) + "\n"


def _spans(line: Text, console: Console) -> str:
    spans = []
    for text, style, _ in line.render(console):
        colour = style.color.get_truecolor(_THEME) if style and style.color else _THEME.foreground_color
        weight = ' font-weight="bold"' if style and style.bold else ""
        spans.append(f'<tspan fill="{colour.hex}"{weight}>{escape(text)}</tspan>')
    return "".join(spans)


if __name__ == "__main__":
    PICTURE.write_text(picture(output()), encoding="utf-8")
