"""From an assessment to what to do: the pins, the verdict and vendor guidance."""
