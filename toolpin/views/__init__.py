"""What people read: the terminal, the pages, the weekly report and its mail."""
