"""What a command line would do, judged without running it."""
