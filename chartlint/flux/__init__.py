"""What Flux's objects mean, by Flux version. Nothing here reads a repository or runs a program."""
