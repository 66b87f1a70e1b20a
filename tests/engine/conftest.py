from tests.config.conftest import repo

__all__ = ["repo"]
