"""A CSV of outcomes, as an evaluation suite writes it: `session`, `success`, and optionally `task` and `arm`."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from toolpin_collector.batch import Rejection
from toolpin_collector.errors import UserError
from toolpin_collector.readers.format import Unreadable
from toolpin_collector.readers.labels import label_text

_REQUIRED = ("session", "success")
_DELIMITERS = ",;\t|"
_SUCCESS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "pass", "passed", "success"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "fail", "failed", "failure"), False),
    "": None,
}


class Row(NamedTuple):
    where: str
    session: str
    success: bool | None  # None where the session was not graded
    task: str | None
    arm: str | None


def read_outcome_table(path: Path) -> tuple[list[Row], list[Rejection]]:
    try:
        lines = io.StringIO(path.read_text("utf-8-sig")).readlines()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8: save it as CSV UTF-8.") from error
    rows, rejected = [], []
    try:
        above, delimiter, header = _find_header(path, lines)
        reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            where, cells = f"{path}:{above + reader.line_num}", [cell.strip() for cell in cells]
            if any(cells) and [cell.lower() for cell in cells] != header:
                try:
                    rows.append(_row(where, header, cells))
                except Unreadable as error:
                    rejected.append(Rejection(where, str(error)))
    except csv.Error as error:
        raise UserError(f"{path} is not valid CSV ({error}): check its quotes.") from error
    return rows, rejected


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line's number, which may come after a title, the delimiter that it uses, and its names."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if all(name in names for name in _REQUIRED):
                if twice := [name for name in (*_REQUIRED, "task", "arm") if names.count(name) > 1]:
                    raise UserError(f"{path}:{number}: two columns are named `{twice[0]}`.")
                return number, delimiter, names
    raise UserError(f"{path} needs a header with the columns `session` and `success`.")


def _row(where: str, header: list[str], cells: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise Unreadable("the row has more cells than the header: put quotes around a value with a comma")
    row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    if not row["session"]:
        raise Unreadable("the row names no `session`")
    if row["success"].lower() not in _SUCCESS:
        raise Unreadable("`success` is neither true nor false")
    labels = (label_text(key, row.get(key)) for key in ("task", "arm"))
    return Row(where, row["session"], _SUCCESS[row["success"].lower()], *labels)
