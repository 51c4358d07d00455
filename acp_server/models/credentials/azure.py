"""A Microsoft Entra token, as azure-identity finds one: variables, a managed identity or `az login`."""

from azure.core.exceptions import AzureError
from azure.core.pipeline.transport import RequestsTransport
from azure.identity import DefaultAzureCredential

from acp_server.errors import BatonError
from acp_server.models.credentials.credential import Credential
from acp_server.models.credentials.requests_session import session_for
from acp_server.models.endpoints import Endpoint
from acp_server.settings import Settings
from acp_server.text import shorten


def fetch(settings: Settings, endpoint: Endpoint) -> Credential:
    audience = "ai" if endpoint.dialect == "anthropic" else "cognitiveservices"
    try:
        with session_for(settings.network) as session:
            transport = RequestsTransport(session=session, session_owner=False)
            with DefaultAzureCredential(transport=transport) as credential:
                token = credential.get_token(f"https://{audience}.azure.com/.default")
    except (AzureError, ValueError) as error:
        advice = "run `az login`, or set AZURE_OPENAI_API_KEY"
        raise BatonError(
            "There are no working Azure credentials", shorten(str(error), 600), advice, "auth"
        ) from None
    return Credential(token.token, token.expires_on)
