"""The results as one HTML page that needs no script and no network."""

from html import escape

from live_memory.compare import chart, table
from live_memory.compare.results import Results
from live_memory.compare.table import Section

_STYLE = """
:root { color-scheme: light dark; --rule: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
.verdict { font-size: 1.1rem; font-weight: 600; }
.warning { border-left: 4px solid #d97706; padding-left: .7rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
.figure { text-align: right; white-space: nowrap; }
svg { width: 100%; font-size: 13px; fill: currentColor; }
.grid { stroke: var(--rule); }
.zero { stroke: currentColor; }
.mean { stroke: currentColor; stroke-width: 2; }
.less { fill: #2b7bd6b0; }
.more { fill: #d97706b0; }
"""


def render(results: Results) -> str:
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>live-memory: paired comparison</title>\n<style>{_STYLE}</style>",
            f"<h1>Paired comparison</h1>\n<p>{escape(table.heading(results))}</p>",
            *(
                f'<p class="verdict">{escape(table.verdict(comparison))}</p>'
                for comparison in results.comparisons
            ),
            *(f'<p class="warning">{escape(warning)}</p>' for warning in table.warnings(results)),
            *map(chart.render, results.comparisons),
            *map(_section, table.sections(results)),
            f"<p>{escape(table.BASIS)}</p>\n</html>\n",
        ]
    )


def _section(section: Section) -> str:
    figures = range(1, len(section.header) - section.prose)

    def row(tag: str, cells: tuple[str, ...]) -> str:
        styles = [' class="figure"' * (number in figures) for number in range(len(cells))]
        return f"<tr>{''.join(f'<{tag}{s}>{escape(cell)}</{tag}>' for s, cell in zip(styles, cells, strict=True))}</tr>"

    rows = "\n".join([row("th", section.header), *(row("td", cells) for cells in section.rows)])
    return f'<h2>{escape(section.title)}</h2>\n<div class="scroll"><table>\n{rows}\n</table></div>'
