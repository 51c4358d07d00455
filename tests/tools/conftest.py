from tests.support.folders import children, root, sh, user  # noqa: F401
