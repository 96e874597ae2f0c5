"""Reading the logs named on a command line into a store, with progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import typer

from toolpin.progress import working
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.client_logs import usual_paths
from toolpin_collector.readers.files import reading_ahead
from toolpin_collector.readers.format import Unreadable
from toolpin_collector.readers.labels import label_text
from toolpin_collector.readers.listing import read_listing
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.records import LABELS

Write = Callable[[Batch], Ingest]


def log_paths(paths: list[str] | None, client: str | None) -> list[str]:
    if not paths and not client:
        raise typer.BadParameter("name a log file or folder, or a client with --from", param_hint="PATH")
    return [*(paths or ()), *(usual_paths(client) if client else ())]


def read_listings(catalogs: list[str] | None) -> list[Batch]:
    """A file that is given alone is the list of the server that it is named after."""
    named = (each if "=" in each else f"{Path(each).name.partition('.')[0]}={each}" for each in catalogs or ())
    pairs = [catalog.partition("=") for catalog in named]
    if not all(server and file for server, _, file in pairs):
        raise typer.BadParameter("write it as SERVER=FILE, such as github=tools.json", param_hint="--catalog")
    return [read_listing(server, Path(file).expanduser()) for server, _, file in pairs]


def parse_labels(pairs: list[str] | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for key, _, value in (pair.partition("=") for pair in pairs or ()):
        try:
            if key not in LABELS or not (text := label_text(key, value)):
                raise Unreadable(f"write it as KEY=VALUE, where KEY is one of {', '.join(LABELS)}")
            if labels.setdefault(key, text) != text:
                raise Unreadable(f"`{key}` is given two values")
        except Unreadable as error:
            raise typer.BadParameter(str(error), param_hint="--label") from None
    return labels


@contextmanager
def reading_logs(listings: list[Batch], paths: list[str], options: ReadOptions) -> Iterator[Callable[[Write], Ingest]]:
    """Begins to read on other cores, and gives the function that stores what was read.

    Load the store and the analysis inside it, since that takes about as long as reading a laptop's logs.
    """

    def store_with(write: Write) -> Ingest:
        from toolpin.run.pipeline import write_batches

        with working("Reading") as report:
            return write_batches(write, chain(listings, read(report)))

    with reading_ahead(paths, options) as read:
        yield store_with


def import_logs(write: Write, listings: list[Batch], paths: list[str], options: ReadOptions) -> Ingest:
    with reading_logs(listings, paths, options) as store_with:
        return store_with(write)
