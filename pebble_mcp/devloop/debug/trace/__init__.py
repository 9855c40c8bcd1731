"""Following the app as it runs: its SDK calls, its heap and its events."""
