"""From an forecast to what to do: the pins, the verdict and vendor guidance."""
