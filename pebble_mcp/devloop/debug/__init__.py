"""Seeing inside the running app."""
