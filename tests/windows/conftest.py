from tests.support.folders import children, root, user  # noqa: F401
