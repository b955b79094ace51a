"""What the subcommands do. Each imports what it needs only when it runs, so that `dpsize` starts quickly."""
