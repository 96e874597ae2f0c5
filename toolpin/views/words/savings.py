"""The savings so far in words."""

from toolpin.views.words.dates import day
from toolpin_analysis import display
from toolpin_analysis.model.savings import Savings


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
