"""What callers ask of the debugger. Each gives plain records, and leaves the watch running."""
