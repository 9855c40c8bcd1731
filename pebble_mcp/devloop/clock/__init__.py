"""Living through time quickly, and holding the clock still."""
