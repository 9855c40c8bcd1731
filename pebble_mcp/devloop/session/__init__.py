"""One use of a watch: acting, looking and waiting, on an emulator or a real phone."""
