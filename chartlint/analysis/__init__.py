"""What several rules work out from a release and its cluster."""
