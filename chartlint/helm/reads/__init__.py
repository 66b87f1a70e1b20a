"""Which values a chart's templates can read."""
