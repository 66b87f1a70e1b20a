"""One loader for each way in which files declare what is deployed."""
