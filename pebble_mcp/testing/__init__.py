"""Testing apps from Python: `Watch`, and the pytest fixture that gives one."""
