"""The phone: what it sends to an app, and its JavaScript."""
