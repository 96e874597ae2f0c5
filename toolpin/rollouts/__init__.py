"""The experiments that toolpin runs itself: what each tries, its state, and stopping it on harm."""
