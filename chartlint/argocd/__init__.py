"""What Argo CD's objects mean."""
