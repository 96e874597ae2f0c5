"""What the dashboards show in place of a code: text and colour, by value."""

Words = dict[str, tuple[str, str]]


def _numbered(*words: tuple[str, str]) -> Words:
    return {str(code): word for code, word in enumerate(words)}


ADVICE = _numbered(
    ("Switch to search", "orange"),
    ("Switch to load all", "orange"),
    ("Change pins", "blue"),
    ("Too little data", "text"),
    ("Keep as is", "green"),
)
STRATEGY: Words = {"load_all": ("Load all", "text"), "search": ("Search", "text"), "unknown": ("Unknown", "text")}
STRATEGY_BY_NUMBER = _numbered(*STRATEGY.values())
BASIS: Words = {"measured": ("measured", "text"), "estimated": ("estimated", "blue"), "assumed": ("assumed", "purple")}
TRAFFIC = _numbered(("Recorded", "text"), ("Generated", "purple"))
PIN = _numbered(
    ("Keep", "green"),
    ("Add", "orange"),
    ("Drop", "red"),
    ("Pinned now", "text"),
    ("Candidate only", "text"),
)
EXPERIMENT_STATUS: Words = {
    "measuring": ("Still measuring", "text"),
    "better": ("Better", "green"),
    "worse": ("Worse", "orange"),
    "no_difference": ("No difference", "text"),
    "harmful": ("Harmful", "red"),
    "invalid": ("Invalid", "red"),
}
CHANGE_STATUS: Words = {
    "worked": ("Worked", "green"),
    "partly": ("Partly worked", "yellow"),
    "no_effect": ("No effect", "text"),
    "worse": ("Worse", "red"),
    "measuring": ("No clear effect", "text"),
    "confounded": ("Confounded", "yellow"),
}
HEALTHY: Words = {"0": ("No", "red"), "1": ("Yes", "green")}
ALERT_STATE: Words = {"firing": ("firing", "red"), "pending": ("pending", "orange")}
