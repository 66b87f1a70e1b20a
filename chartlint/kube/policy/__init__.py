"""What the built-in admission plugins of the API server do with a Pod: Pod Security, LimitRanges and quotas."""
