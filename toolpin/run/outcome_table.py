"""A CSV of outcomes, as an evaluation suite writes it: `session`, `success`, and optionally `task` and `arm`."""

import csv
import io
import math
import re
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from toolpin_analysis import display
from toolpin_collector.errors import UserError
from toolpin_collector.readers.format import Unreadable
from toolpin_collector.readers.labels import label_text

_REQUIRED = ("session", "success")
_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]  # those in which spreadsheets save text
# A spreadsheet saves TRUE and FALSE in its user's language.
_SUCCESS = {
    **dict.fromkeys(("true", "1", "yes", "pass", "passed", "success", "wahr", "vrai", "verdadero", "vero"), True),
    **dict.fromkeys(("false", "0", "no", "fail", "failed", "failure", "falsch", "faux", "falso"), False),
    "": None,
}
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_MOST_NAMED = 3


class Row(NamedTuple):
    where: str
    session: str
    success: bool | None  # None where the session was not graded
    task: str | None
    arm: str | None


def read_outcome_table(path: Path) -> list[Row]:
    """A table with a row that cannot be read is refused, because that row may be a failure."""
    try:
        decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf).best()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if decoded is None:
        raise UserError(f"{path} is not text: save it as CSV.")
    lines = io.StringIO(str(decoded), newline=None).readlines()
    rows, faults = [], []
    try:
        above, delimiter, header = _find_header(path, lines)
        reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            where, cells = f"{path}:{above + reader.line_num}", [cell.strip() for cell in cells]
            if any(cells) and list(map(_column_name, cells)) != list(map(_column_name, header)):
                try:
                    rows.append(_row(where, header, cells))
                except Unreadable as error:
                    faults.append(f"{where}: {error}")
    except csv.Error as error:
        raise UserError(f"{path} is not valid CSV ({error}): check its quotes.") from error
    if faults:
        raise UserError(
            f"Nothing was compared, because {display.plural(len(faults), 'row')} of outcomes cannot be read, and "
            f"leaving out a failure would flatter the result. {'; '.join(faults[:_MOST_NAMED])}."
        )
    return rows


def as_whole_number(cell: str) -> str:
    """Spreadsheets and data frames save 1017 as 1017.0. Any other text stays as it is."""
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(cell)) else cell


def _column_name(cell: str) -> str:
    return re.sub(r"[ _.-]?id$", "", cell.strip().lower())


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line's number, which may come after a title, the delimiter that it uses, and its names."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = list(map(_column_name, cells))
            if all(name in names for name in _REQUIRED):
                plain = [cell.strip().lower() for cell in cells]
                if twice := [
                    name for name in (*_REQUIRED, "task", "arm") if (plain.count(name) or names.count(name)) > 1
                ]:
                    raise UserError(f"{path}:{number}: two columns are named `{twice[0]}`.")
                # Where a table has both `task` and `task_id`, the plain name is the one meant.
                return (
                    number,
                    delimiter,
                    [own if name in plain else name for own, name in zip(plain, names, strict=True)],
                )
    raise UserError(f"{path} needs a header with the columns `session` and `success`.")


def _row(where: str, header: list[str], cells: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise Unreadable("the row has more cells than the header, so put quotes around a value with a comma")
    row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    if not row["session"]:
        raise Unreadable("the row names no `session`")
    if (success := as_whole_number(row["success"]).lower()) not in _SUCCESS:
        raise Unreadable("`success` is neither true nor false (write false for a session that ended in an error)")
    labels = (label_text(key, row.get(key)) for key in ("task", "arm"))
    return Row(where, row["session"], _SUCCESS[success], *labels)
