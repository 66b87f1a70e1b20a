"""Each derives a fact table, or checks one."""
