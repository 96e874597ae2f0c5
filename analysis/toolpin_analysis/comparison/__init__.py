"""Two groups of sessions, compared: live experiments, two sets of logs, and the verification of a change."""
