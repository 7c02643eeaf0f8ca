"""The one path: wake, admit, run, conclude. Features join it through the seams in `seams.py`."""
