"""Records, the readers that make them, the store that keeps them and the routes that receive them."""
