"""Any number of sequences: in parts, past bad rows, and as flat arrays or Arrow."""
