"""Changes over time: finding them in the traffic, judging each with the one comparison, and remembering them."""
