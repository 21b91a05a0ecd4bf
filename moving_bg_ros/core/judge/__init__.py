"""The judge: a small network that weighs the other stages' measurements, and remembers its last verdict."""
