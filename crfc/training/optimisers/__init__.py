"""How it is minimised. Each trainer is a generator with a `Progress` for each pass."""
