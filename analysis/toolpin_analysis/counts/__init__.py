"""What the traffic shows directly: tokens and calls, recent activity, and what its source lacks."""
