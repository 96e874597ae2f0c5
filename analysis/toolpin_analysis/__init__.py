"""From one agent's stored records to its recommendation, as pure functions."""
