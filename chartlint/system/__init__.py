"""The machine: programs, processes, directories and the cache."""
