"""Facts from the analysis in words. Sections and the terminal's short answer both use them."""
