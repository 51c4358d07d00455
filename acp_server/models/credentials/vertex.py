"""Google's application default credentials, as google-auth finds them."""

import math
from datetime import UTC

import google.auth
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request

from acp_server.errors import BatonError
from acp_server.models.credentials.credential import Credential
from acp_server.models.credentials.requests_session import session_for
from acp_server.models.endpoints import Endpoint
from acp_server.settings import Settings

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def fetch(settings: Settings, endpoint: Endpoint) -> Credential:
    try:
        credentials, _ = google.auth.default(scopes=[_SCOPE])
        with session_for(settings.network) as session:
            credentials.refresh(Request(session))
    except GoogleAuthError as error:
        advice = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
        raise BatonError("There are no working Google credentials", str(error), advice, "auth") from None
    expires = credentials.expiry.replace(tzinfo=UTC).timestamp() if credentials.expiry else math.inf
    billed = credentials.quota_project_id
    return Credential(credentials.token, expires, {"x-goog-user-project": billed} if billed else {})
