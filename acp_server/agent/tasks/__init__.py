"""Work that goes on while the user is elsewhere: background tasks, the list of them, and alerts."""
