"""From an observed saving and the predicted one to a word."""

from toolpin_analysis.comparison import Measure, Status

ENOUGH_OF_PREDICTION = 0.75
# A difference counts as none when it is surely under this share of the prediction, or of what a session costs in all.
NEGLIGIBLE_OF_PREDICTION, NEGLIGIBLE_OF_TOTAL = 0.1, 0.01
NARROW_OF_TOTAL = 0.05


def status_of(score: Measure) -> Status:
    saving, predicted, total = score.saving, score.predicted_saving, score.before.value
    promised = max(predicted.value, 0) if predicted else 0
    reach = max(abs(saving.low), abs(saving.high))
    if reach <= (NEGLIGIBLE_OF_PREDICTION * promised or NEGLIGIBLE_OF_TOTAL * total):
        return "no_effect"
    if saving.high < 0:
        return "worse"
    if saving.low > 0:
        falls_short = predicted and saving.high < predicted.low and saving.value < ENOUGH_OF_PREDICTION * promised
        return "partly" if falls_short else "worked"
    # The range holds zero. That means no effect only once it is too narrow to hide one.
    return "no_effect" if reach <= (promised / 2 or NARROW_OF_TOTAL * total) else "measuring"
