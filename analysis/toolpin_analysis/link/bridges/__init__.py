"""An agent behind a bridge, as one that searches: its real tools are deferred, and those beside the bridge pinned."""
