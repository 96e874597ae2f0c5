"""The savings so far in words, and what advice would save as a share of the bill."""

from collections.abc import Sequence

from toolpin.views.words.dates import day
from toolpin_analysis import display
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.savings import Savings

NOTABLE_SHARE = 0.01


def saved_so_far(savings: Savings) -> str:
    """One or two sentences, with the bill beside the saving. Empty where no change of setup was judged."""
    saved, share = savings.saved_usd, savings.share_of_bill
    if saved is None:
        return ""
    if saved.value < 0:
        words = f"Changes of setup have cost {display.figure(saved.times(-1), display.usd)} more than they saved."
    else:
        words = f"Changes of setup have saved {display.figure(saved, display.usd)}."
    if savings.bill_usd is None or savings.bill_since is None:
        return words
    bill = f"The bill since {day(savings.bill_since)} is {display.usd(savings.bill_usd)}"
    if not share:
        return f"{words} {bill}."
    return (
        f"{words} {bill}, which is {display.percent(abs(share))} {'less' if share > 0 else 'more'} than without them."
    )


def saved_in_brief(savings: Savings) -> str:
    saved, share = savings.saved_usd, savings.share_of_bill
    if saved is None or not saved.value:
        return ""
    of_bill = f", which is {display.percent(abs(share))} of the bill" if share else ""
    return f"Changes of setup have {'saved' if saved.value > 0 else 'cost'} {display.usd(abs(saved.value))}{of_bill}."


def share_to_gain(cohorts: Sequence[CohortResult]) -> float | None:
    """What their advised changes would take off their own bill. None where no price is known."""
    saved = billed = 0.0
    for cohort in cohorts:
        saving, cost = cohort.saving and cohort.saving.cost_usd, cohort.strategies.current.cost_usd
        weekly = cohort.weekly_saving and cohort.weekly_saving.cost_usd
        if saving and cost:
            sessions = weekly.value / saving.value if weekly and saving.value else cohort.sessions
            saved, billed = saved + saving.value * sessions, billed + cost.value * sessions
    return saved / billed if billed else None
