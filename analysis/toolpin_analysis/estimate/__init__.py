"""What the traffic only hints at: definition tokens, search time, search rates and prices."""
