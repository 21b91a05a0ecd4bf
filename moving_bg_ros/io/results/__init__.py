"""Result folders: their files, and how they are written."""
