"""One value of a metric, and how its labels are written."""

# The metric's name without `toolpin_`, its value if that is known, and its labels.
Sample = tuple[str, float | None, dict[str, str | None]]


def label(name: str, value: str) -> str:
    escaped = value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
    return f'{name}="{escaped}"'
