"""A flying camera's pose, lens and height, from its telemetry and the motion of its picture."""
