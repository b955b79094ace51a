"""How a job starts and reports: the warm server, GPUs, its log and its progress."""
