"""The web console: a module and a template for each page, behind one sign-in."""
