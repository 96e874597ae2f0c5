"""What was read, and what was rejected."""

from rich.console import Console

from toolpin.views.terminal.console import text
from toolpin_analysis import display
from toolpin_collector.batch import MAX_LISTED_REJECTIONS, Ingest

_MOST_REJECTIONS = 10


def print_ingest(ingest: Ingest, stderr: bool) -> None:
    console = Console(stderr=stderr, soft_wrap=True)
    counts = (
        (ingest.outcomes, display.plural(ingest.outcomes, "outcome")),
        (ingest.duplicates, display.plural(ingest.duplicates, "duplicate")),
        (ingest.rejections, f"{ingest.rejections:,} rejected"),
        (ingest.skipped, f"{ingest.skipped:,} skipped as not model requests"),
        (ingest.skipped_files, f"{display.plural(ingest.skipped_files, 'unrelated file')} skipped"),
    )
    rest = "".join(f"; {words}" for count, words in counts if count)
    console.print(text(f"Read {display.plural(ingest.accepted, 'new request')}{rest}."))
    print_rejections(ingest)


def print_rejections(ingest: Ingest) -> None:
    console = Console(stderr=True, soft_wrap=True)
    for rejection in ingest.rejected[:_MOST_REJECTIONS]:
        console.print(text(f"{rejection.where}: {rejection.reason}"))
    if ingest.rejections > _MOST_REJECTIONS:
        console.print(
            text(
                f"... and {ingest.rejections - _MOST_REJECTIONS:,} more; --json lists up to {MAX_LISTED_REJECTIONS:,}."
            )
        )
