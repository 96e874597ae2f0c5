"""What the traffic shows: usage, definition sizes, search time and habits, prices and the setup in use."""
