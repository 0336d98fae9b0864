"""What the commands show at the terminal and write to disk. All but `console` are slow to import."""
