"""Problems with the `chartlint: ignore` comments and annotations themselves."""
