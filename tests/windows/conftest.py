from tests.lsp.conftest import lsp  # noqa: F401
from tests.support.folders import children, root, user  # noqa: F401
