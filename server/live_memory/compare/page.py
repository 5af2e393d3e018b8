"""The results as one HTML page that needs no script and no network."""

from html import escape

from live_memory.compare import chart, table, wording
from live_memory.compare.results import Results
from live_memory.compare.table import Section

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>live-memory: paired comparison</title>
<style>
:root { color-scheme: light dark; --rule: #8884; }
body {
  font: 15px/1.5 system-ui, sans-serif;
  max-width: 66rem; margin: 2rem auto; padding: 0 1rem;
}
h2 { font-size: 1.1rem; margin-top: 2rem; }
.verdict { font-size: 1.1rem; font-weight: 600; }
.warning { border-left: 4px solid #d97706; padding-left: .7rem; }
.scroll { overflow-x: auto; }
table {
  border-collapse: collapse; width: 100%;
  font-size: 14px; font-variant-numeric: tabular-nums;
}
th, td {
  padding: .25rem .6rem; border-bottom: 1px solid var(--rule);
  text-align: left; vertical-align: top;
}
.figure { text-align: right; white-space: nowrap; }
svg { width: 100%; font-size: 13px; fill: currentColor; }
.grid { stroke: var(--rule); }
.zero { stroke: currentColor; }
.mean { stroke: currentColor; stroke-width: 2; }
.less { fill: #2b7bd6b0; }
.more { fill: #d97706b0; }
</style>
<h1>Paired comparison</h1>"""


def render(results: Results) -> str:
    parts = [_HEAD, f"<p>{escape(wording.heading(results))}</p>"]
    for comparison in results.comparisons:
        parts.append(f'<p class="verdict">{escape(wording.verdict(comparison))}</p>')
    for warning in wording.warnings(results):
        parts.append(f'<p class="warning">{escape(warning)}</p>')

    parts += chart.render(results.comparisons)
    parts += map(_section, table.sections(results))
    parts.append(f"<p>{escape(wording.BASIS)}</p>\n</html>\n")
    return "\n".join(parts)


def _section(section: Section) -> str:
    lines = [f"<h2>{escape(section.title)}</h2>", '<div class="scroll"><table>']
    lines.append(_row(section, "th", section.header))
    for cells in section.rows:
        lines.append(_row(section, "td", cells))

    lines.append("</table></div>")
    return "\n".join(lines)


def _row(section: Section, tag: str, cells: list[str]) -> str:
    row = ""
    for column, cell in enumerate(cells):
        style = ' class="figure"' if section.holds_figures(column) else ""
        row += f"<{tag}{style}>{escape(wording.visible(cell))}</{tag}>"
    return f"<tr>{row}</tr>"
