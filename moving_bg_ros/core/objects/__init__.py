"""From foreground pixels to tracked objects."""
