"""Answers about experiments for a stub collector to give, and the cases on which both exporters must agree."""

import json

from tests.support.stub_collector import http_answer

SONNET, HAIKU = "claude-sonnet-4-6", "claude-haiku-4-5"
ONE_OF_MANY = {"model": SONNET, "environment": "prod", "other_models": [HAIKU, f"gateway/{SONNET}"], "alone": False}
ONLY_MODEL = {"model": SONNET, "environment": "prod", "other_models": [], "alone": False}
ALONE = ONLY_MODEL | {"alone": True}

# The cohort, then a session's model and environment, and whether it takes part.
MEMBERSHIP = [
    (ONE_OF_MANY, SONNET, "prod", True),
    (ONE_OF_MANY, f"{SONNET}-20260217", "prod", True),
    (ONE_OF_MANY, f"{SONNET}@20260217", "prod", True),
    (ONE_OF_MANY, f"{SONNET}-latest", "prod", True),
    (ONE_OF_MANY, f"anthropic/{SONNET}", "prod", True),
    (ONE_OF_MANY, f"us.anthropic.{SONNET}-20260217-v1:0", "prod", True),
    (ONE_OF_MANY, f"gateway/{SONNET}", "prod", False),
    (ONE_OF_MANY, f"{SONNET}-mini", "prod", False),
    (ONE_OF_MANY, HAIKU, "prod", False),
    (ONE_OF_MANY, None, "prod", False),
    (ONE_OF_MANY, SONNET, "staging", False),
    (ONE_OF_MANY, SONNET, None, False),
    (ONE_OF_MANY | {"environment": None}, SONNET, None, True),
    (ONE_OF_MANY | {"environment": None}, SONNET, "prod", False),
    (ONLY_MODEL, None, "prod", True),
    (ONLY_MODEL, None, None, False),
    (ALONE, None, None, True),
    (ALONE, HAIKU, "prod", False),
    (ALONE, None, "staging", False),
    (ALONE, SONNET, None, False),
    (ONE_OF_MANY | {"aliases": ["arn:profile/x7"]}, "arn:profile/x7", "prod", True),
    (ONE_OF_MANY | {"aliases": ["arn:profile/x7"]}, "bedrock/arn:profile/x7", "prod", True),
    (ONE_OF_MANY | {"aliases": ["arn:profile/x7"]}, "arn:profile/y8", "prod", False),
    (None, HAIKU, "staging", True),
]

# What a process has sent (the models asked for and answering, and the environment), and whether a session that then
# names neither takes part in an agent's only cohort.
AFTER_SENDING = [
    ([(SONNET, SONNET, "prod")], True),
    ([("my-deployment", SONNET, "prod"), ("my-deployment", None, "prod")], True),
    ([(SONNET, SONNET, "prod"), (HAIKU, None, "prod")], False),
    ([(SONNET, SONNET, "prod"), (SONNET, SONNET, "staging")], False),
    ([(SONNET, SONNET, None)], False),
]


def experiment(cohort=None, state="running", name="trial"):
    """Every session of the cohort is treated: it searches, with `a` pinned."""
    setups = {"control": {"strategy": "load_all", "pins": []}, "treatment": {"strategy": "search", "pins": ["a"]}}
    return {"name": name, "state": state, "share": 1, "cohort": cohort, **setups}


def announcing(*experiments):
    answer = {"max_age_seconds": 600, "experiment": None, "experiments": experiments}
    return http_answer(200, json.dumps(answer).encode())
