"""A study's tables for a paper. They need no package, and a user's names stay text."""

from pathlib import Path

from muav_mec.study.runs.report import BOOKKEEPING, Table, Tables
from muav_mec.study.runs.store import write_text

LATEX_NAME = "tables.tex"
_COLUMN_LETTERS = 56  # A wider table spans both columns of a journal's page.
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def write_latex(tables: Tables, out: Path) -> None:
    parts = [_table(caption, table) for caption, table in tables.items()]
    write_text(out / LATEX_NAME, "\n".join(["% muav-mec study, format 1\n", *parts]))


def _table(caption: str, table: Table) -> str:
    columns = [column for column in zip(*table.rows, strict=True) if column[0] not in BOOKKEEPING]
    kind = "table*" if sum(max(map(len, column)) + 3 for column in columns) > _COLUMN_LETTERS else "table"
    # In braces, a name that starts with [ or * is no argument of the row before it.
    heading, *rows = (
        " & ".join([f"{{{_text(name)}}}", *map(_text, cells)]) + r" \\"
        for name, *cells in zip(*columns, strict=True)
    )
    note = " ".join([f"{caption}. Means with 95% intervals.", *table.conditions])
    lines = [rf"\begin{{{kind}}}", r"\centering\footnotesize", rf"\caption{{{_text(note)}}}"]
    lines += [
        rf"\begin{{tabular}}{{l{'c' * (len(columns) - 1)}}}",
        r"\hline",
        heading,
        r"\hline",
        *rows,
        r"\hline",
    ]
    return "\n".join([*lines, r"\end{tabular}", rf"\end{{{kind}}}", ""])


def _text(text: str) -> str:
    return text.translate(_ESCAPES)
