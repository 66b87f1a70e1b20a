"""The machine: programs, processes, folders and the cache."""
