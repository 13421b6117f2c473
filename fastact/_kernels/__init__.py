"""The formulas and their loops. No Python objects, and nothing of NumPy."""
