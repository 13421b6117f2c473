"""From arrays to tiles of adjacent items, and from tiles to threads. Knows no formula."""
