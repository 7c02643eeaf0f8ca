"""The system tray: a menu over the same actions that the command line calls."""
