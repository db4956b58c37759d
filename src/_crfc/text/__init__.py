"""Files and raw text to `Cells`."""
