"""Generated traffic: a simulator of providers and agents, and a demo fleet built on it.

It shares no code with the analysis, so that it can serve as the truth against which the analysis is checked.
"""
