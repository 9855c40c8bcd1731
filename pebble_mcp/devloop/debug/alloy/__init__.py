"""Alloy apps, whose JavaScript runs on the watch in Moddable's XS engine."""
