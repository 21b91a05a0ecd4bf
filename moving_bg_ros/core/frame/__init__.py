"""A frame in the forms that the stages work on."""
