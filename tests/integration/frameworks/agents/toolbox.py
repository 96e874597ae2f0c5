"""A generated support desk: its tools as plain functions, and a secret planted wherever content goes."""

from itertools import product

SECRET = "PLANTED-7f3a9c"
QUESTION = f"Where is my order? {SECRET}"
INSTRUCTIONS = f"Help the customer. {SECRET}"
NAMES = [
    f"{verb}_{thing}"
    for verb, thing in product(
        ("list", "archive", "export", "merge", "approve"),
        ("orders", "invoices", "tickets", "coupons", "parts", "leases"),
    )
]


def _function(name):
    def function(customer: str) -> str:
        return f"Nothing for {customer}. {SECRET}"

    function.__name__ = function.__qualname__ = name
    rules = " ".join(f"Rule {number} applies to each record." for number in range(90))
    function.__doc__ = f"{name.replace('_', ' ').capitalize()} of a customer. {rules}"
    return function


FUNCTIONS = [_function(name) for name in NAMES]
SCHEMA = {"type": "object", "properties": {"customer": {"type": "string"}}, "required": ["customer"]}
DEFINITIONS = [
    {"type": "function", "function": {"name": each.__name__, "description": each.__doc__, "parameters": SCHEMA}}
    for each in FUNCTIONS
]
