"""What an agent searches for: the needs behind its failed searches, wording that helps, and checks of a tool list."""
