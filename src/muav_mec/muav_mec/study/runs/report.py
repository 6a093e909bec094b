"""A study on one self-contained page."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from muav_mec.study.comparison import conditions_lines
from muav_mec.study.runs.findings import ENERGIES, METRICS, Finding, Findings, ranked, swept
from muav_mec.study.runs.grid import Case
from muav_mec.study.runs.names import in_a_sentence
from muav_mec.study.runs.store import write_text
from muav_mec.study.runs.study_file import Study

REPORT_NAME = "report.html"
BOOKKEEPING = ("CPU s", "Runs")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="muav-mec-report-format" content="1">
<title>{{ study.title }}</title>
<style>
@page { size: A4; margin: 10mm }
body { font: 14px/1.35 sans-serif; color: #222; max-width: 80em; margin: 1em auto }
@media print { body { font-size: 7pt; margin: 0 } }
main { display: grid; grid-template-columns: 1fr 1fr; gap: 0.8em 1.5em; align-items: start }
table { border-collapse: collapse; width: 100%; font-size: 0.9em }
caption { font-weight: bold; text-align: left }
th, td { text-align: right; padding: 0.1em 0.4em; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
img { max-width: 100%; max-height: 36em }
.failed { color: #b3261e }
</style>
<h1>{{ study.title }}</h1>
<p>{{ study.note }}</p>
<p>Each learner has {{ "{0.amount:,.10g} {0.unit}".format(study.budget.allowance) }}
on each of the seeds {{ study.seeds | join(", ") }}. Tables score its exported policy on
{{ study.evaluation.episodes }} episodes of seed {{ study.evaluation.seed }}, best success first. Curves are
on compressed validation episodes, where Jain's index is lower. Intervals and bands are Student's 95%: over
seeds for a learner, and over episodes for a reference.</p>
{% for run, cause in failures.items() %}<p class="failed">Failed: {{ run }}: {{ cause }}</p>
{% endfor %}
<main>
{% for caption, (rows, conditions) in tables.items() %}<div><table><caption>{{ caption }}</caption>
<tr>{% for text in rows[0] %}<th>{{ text }}</th>{% endfor %}</tr>
{% for row in rows[1:] %}<tr>{% for text in row %}<td>{{ text }}</td>{% endfor %}</tr>
{% endfor %}</table>
{% for line in conditions %}<small>{{ line }}</small><br>{% endfor %}</div>
{% endfor %}
{% for name, data in images.items() %}<img alt="{{ name }}" src="data:image/png;base64,{{ data }}">
{% endfor %}
</main>
</html>
"""


class Table(NamedTuple):
    rows: list[list[str]]  # The first holds the headings.
    conditions: list[str]


Tables = dict[str, Table]  # By caption.


def summarise(study: Study, findings: Findings) -> Tables:
    tables = {}
    for scenario in study.scenarios:
        rows = [
            [finding.cell.name, *map(finding.text, METRICS), finding.cpu_s, finding.finished]
            for finding in ranked(findings[Case(scenario)])
        ]
        headings = ["", *METRICS.values(), *BOOKKEEPING]
        tables[scenario] = Table([headings, *rows], _conditions(findings[Case(scenario)]))
    for sweep in study.sweeps:
        for scenario in study.scenarios:
            table = swept(findings, scenario, sweep.key)
            values = list(next(iter(table.values())))
            by_value = {value: _conditions(findings[Case(scenario, sweep.key, value)]) for value in values}
            conditions = by_value[values[0]]
            if any(lines != conditions for lines in by_value.values()):
                conditions = [f"At {value}. {' '.join(lines)}" for value, lines in by_value.items()]
            captions = {"success_rate": "success rate"}
            if sweep.energy:
                captions[sweep.energy] = in_a_sentence("{0.label} ({0.unit})".format(ENERGIES[sweep.energy]))
            for metric, caption in captions.items():
                rows = [[name, *(each.text(metric) for each in row.values())] for name, row in table.items()]
                tables[f"{scenario}: {caption} by {in_a_sentence(sweep.title)}"] = Table(
                    [["", *values], *rows], conditions
                )
    return tables


def _conditions(findings: list[Finding]) -> list[str]:
    return conditions_lines({finding.cell.name: finding.cell.conditions for finding in findings})


def write_report(
    study: Study, tables: Tables, figures: Sequence[Path], failures: Mapping[str, str], out: Path
) -> None:
    images = {path.stem: base64.b64encode(path.read_bytes()).decode() for path in figures}
    page = jinja2.Environment(autoescape=True).from_string(_PAGE)
    write_text(out / REPORT_NAME, page.render(study=study, tables=tables, images=images, failures=failures))
