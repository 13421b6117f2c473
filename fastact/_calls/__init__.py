"""From a call's arguments to a plan for the engine: checks, dtypes, outputs and overlap."""
