"""From an observed saving and the predicted one to a word."""

from toolpin_analysis.comparison import Measure, Status

ENOUGH_OF_PREDICTION = 0.75
# A difference counts as none when it is surely under this share of the prediction, or of what a session costs in all.
NEGLIGIBLE_OF_PREDICTION, NEGLIGIBLE_OF_TOTAL = 0.1, 0.01
NARROW_OF_TOTAL = 0.05
# On the 90% range alone, one idle change in ten would read as "worked" or "worse", and the server looks all day.
WIDEN = 1.5


def status_of(score: Measure) -> Status:
    saving, predicted, total = score.saving, score.predicted_saving, score.before.value
    promised = max(predicted.value, 0) if predicted else 0
    reach = max(abs(saving.low), abs(saving.high))
    if reach <= (NEGLIGIBLE_OF_PREDICTION * promised or NEGLIGIBLE_OF_TOTAL * total):
        return "no_effect"
    if saving.value + WIDEN * (saving.high - saving.value) < 0:
        return "worse"
    if saving.value - WIDEN * (saving.value - saving.low) > 0:
        falls_short = predicted and saving.high < predicted.low and saving.value < ENOUGH_OF_PREDICTION * promised
        return "partly" if falls_short else "worked"
    # A range that holds zero means no effect only once it is too narrow to hide one.
    narrow = reach <= (promised / 2 or NARROW_OF_TOTAL * total)
    return "no_effect" if narrow and saving.low <= 0 <= saving.high else "measuring"
