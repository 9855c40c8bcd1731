"""The app's variables: finding them, and showing them as JSON. No code runs in the app."""
