"""Running the analysis: reading logs into a store, and taking each agent through it here, in workers or on Spark."""
