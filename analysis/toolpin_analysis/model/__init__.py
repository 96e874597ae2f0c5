"""The types that every part of the analysis shares: evidence, policy, plans and the result."""
