"""The pages for a browser. All sit at one level and link relatively, so they work under a proxy's prefix."""
