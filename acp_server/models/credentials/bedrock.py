"""AWS credentials as botocore finds them: variables, profiles, SSO and roles. They sign each request."""

import re
import time

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.session import Session

from acp_server.errors import BatonError
from acp_server.models.clouds import aws_region
from acp_server.models.credentials.credential import Credential
from acp_server.models.endpoints import Endpoint, section
from acp_server.settings import Settings

_TEMPORARY_SECONDS = 420  # botocore hands out no credentials with under ten minutes left


def fetch(settings: Settings, endpoint: Endpoint) -> Credential:
    own = section(settings, endpoint.provider)
    try:
        session = Session(profile=own.profile or None)
        if (found := session.get_credentials()) is None:
            raise NoCredentialsError
        credentials = found.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        advice = "run `aws login` or `aws sso login`, or set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK"
        raise BatonError("There are no AWS credentials", str(error), advice, "auth") from None
    in_host = re.search(r"bedrock-[a-z-]+\.([a-z0-9-]+)\.", endpoint.host)
    region = in_host[1] if in_host else aws_region(own) or session.get_config_variable("region")
    if not region:
        raise BatonError("No AWS region is set", next="set `providers.bedrock.region`", kind="auth")
    service = (
        "bedrock"
        if endpoint.dialect == "converse" or "bedrock-runtime" in endpoint.host
        else "bedrock-mantle"
    )

    def sign(url: str, body: bytes | None) -> dict[str, str]:
        request = AWSRequest("GET" if body is None else "POST", url, data=body)
        SigV4Auth(credentials, service, region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}

    secrets = (credentials.secret_key, credentials.token or "")
    return Credential(expires=time.time() + _TEMPORARY_SECONDS, sign=sign, secrets=secrets)
