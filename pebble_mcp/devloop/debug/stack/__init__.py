"""Call stacks: unwinding them, and naming the app's lines in them."""
