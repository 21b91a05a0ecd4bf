"""What a drone logs beside its video, and the places on the map that follow from it."""
