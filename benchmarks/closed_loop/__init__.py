"""A simulated robot meets walkers, and is driven through Nav2's collision monitor."""
