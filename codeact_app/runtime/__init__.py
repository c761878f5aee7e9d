"""What a process needs to do anything: its loop, database threads and messages to other processes."""
