"""From a halted app to a sentence: what went wrong, and on which line."""
