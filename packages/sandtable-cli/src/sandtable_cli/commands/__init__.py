"""One thin file for each command. Each imports what is slow only when it runs, to keep `--help` quick."""
