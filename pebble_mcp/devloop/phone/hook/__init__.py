"""The code that the server loads into a pypkjs that it boots.

It is copied out and runs in the SDK's Python, 3.10 or later. So it imports only this package, the
standard library, and pypkjs with its dependencies. It serves pypkjs 2 (V8) and 3 (QuickJS).
"""
