"""What fastact is measured against. Nothing here imports fastact."""
