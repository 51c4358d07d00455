"""Where Bedrock, Vertex AI and Azure serve each family of models."""

import os
import re
from urllib.parse import quote, urlsplit

from acp_server.settings import Dialect, ProviderSettings

CLOUDS = ("bedrock", "vertex", "azure")
# What a cloud's address is made from, for the error when there is none.
NEEDS = {
    "bedrock": "set AWS_REGION, or run `baton setup --provider bedrock --region REGION`",
    "vertex": "set GOOGLE_CLOUD_PROJECT, or run `baton setup --provider vertex --project PROJECT`",
    "azure": "set AZURE_OPENAI_ENDPOINT, or run `baton setup --provider azure --base-url URL`",
}
# Bedrock has two endpoints, and the form of a model's id tells which one takes it. An inference profile, an ARN or an
# id that ends in a version is for `bedrock-runtime`; the others are for `bedrock-mantle`.
_ONLY_ON_RUNTIME = r"^(global|us-gov|apac|[a-z]{2})\.[a-z0-9-]+\.|:|-v\d+$"
_ONLY_ON_RESPONSES = r"openai\.gpt-\d|xai\."  # it spares a request; a refusal leads to the other route anyway


def aws_region(own: ProviderSettings) -> str:
    return own.region or _name_in("AWS_REGION", "AWS_DEFAULT_REGION")


def cloud_address(cloud: str, own: ProviderSettings) -> str:
    """Empty where a part of it is not set."""
    if cloud == "bedrock" and (region := aws_region(own)):
        return f"https://bedrock-mantle.{region}.api.aws"
    if cloud == "vertex" and (
        project := own.project or _name_in("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")
    ):
        region = own.region or _name_in("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION") or "global"
        hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        host = hosts.get(region, f"{region}-aiplatform")
        return f"https://{host}.googleapis.com/v1/projects/{project}/locations/{region}"
    return ""


def routed(cloud: str, address: str, model: str, chosen: Dialect | None) -> tuple[Dialect, str, str]:
    """The dialect, the base URL, and the route if it is not the dialect's own."""
    dialect = chosen or ("anthropic" if "claude" in model.lower() else "openai")
    parts = urlsplit(address)
    if cloud == "vertex":
        base = parts._replace(path=re.sub(r"/(endpoints/openapi|v1)$", "", parts.path)).geturl()
        if dialect == "anthropic":
            return dialect, base, f"/publishers/anthropic/models/{quote(model, safe='@')}:streamRawPredict"
        return dialect, f"{base}/endpoints/openapi", ""
    # Portals show addresses with a deployment and an API version, which the `v1` routes do not take.
    root = re.sub(r"/(openai|anthropic)(/.*)?$|/v1$", "", parts.path)
    if cloud == "bedrock" and not chosen:
        dialect = _bedrock_dialect(parts.netloc, model) or dialect
    if dialect == "converse":
        host = re.sub(
            r"^bedrock-mantle\.([\w-]+)\.api\.aws$", r"bedrock-runtime.\1.amazonaws.com", parts.netloc
        )
        route = f"/model/{quote(model, safe='')}/converse-stream"
        return dialect, parts._replace(netloc=host, path=root, query="").geturl(), route
    if cloud == "bedrock" and dialect == "openai" and "bedrock-runtime" not in parts.netloc:
        return dialect, parts._replace(path=f"{root}/v1", query="").geturl(), ""
    family = "anthropic" if dialect == "anthropic" else "openai"
    return dialect, parts._replace(path=f"{root}/{family}/v1", query="").geturl(), ""


def _bedrock_dialect(host: str, model: str) -> Dialect | None:
    if model and ("bedrock-runtime" in host or re.search(_ONLY_ON_RUNTIME, model)):
        return "converse"
    return "responses" if re.match(_ONLY_ON_RESPONSES, model) else None


def _name_in(*variables: str) -> str:
    """Read a name for the cloud's address. Credentials are sent there, so the name may hold no slash."""
    values = (os.environ.get(name, "").strip() for name in variables)
    return next((value for value in values if re.fullmatch(r"[\w.:-]+", value)), "")
