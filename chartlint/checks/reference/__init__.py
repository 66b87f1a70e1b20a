"""An object that names another, or a key or port of it, that is not there."""
