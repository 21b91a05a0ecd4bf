"""Objects in metres: their places and velocities, and the obstacles that stand."""
