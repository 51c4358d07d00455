"""Every setting of `config.toml`, with its default."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from acp_server.events import Mode

Positive = Annotated[int, Meta(gt=0)]
Dialect = Literal["openai", "anthropic", "responses", "converse", "local"]
CloudName = Annotated[str, Meta(pattern=r"^[\w.:-]*$")]  # it becomes part of an address
Effort = Literal["default", "off", "low", "medium", "high", "xhigh", "max"]

TOKEN_VARIABLES = {
    "telegram": "TELEGRAM_BOT_TOKEN",
    "matrix": "MATRIX_ACCESS_TOKEN",
    "slack": "SLACK_BOT_TOKEN",
    "discord": "DISCORD_BOT_TOKEN",
}
SLACK_APP_TOKEN_VARIABLE = "SLACK_APP_TOKEN"


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ModelSettings(Section, frozen=True):
    provider: str = ""
    name: str = ""
    auxiliary: str = ""  # writes titles; the session's own model where empty
    effort: Effort = "default"


class Price(Section, frozen=True):
    """In US dollars for a million tokens."""

    input: Annotated[float, Meta(ge=0, le=1e6)]
    output: Annotated[float, Meta(ge=0, le=1e6)]
    cached: Annotated[float, Meta(ge=0, le=1e6)] | None = None


class ProviderSettings(Section, frozen=True):
    """A provider of the user's own, or changes to a built-in one of the same name."""

    dialect: Dialect | None = None
    base_url: str = ""
    api_key_env: str = ""
    api_key_command: str = ""  # a shell command that prints the key
    workspace_id: str = ""  # Anthropic
    region: CloudName = ""  # Bedrock and Vertex AI
    profile: str = ""  # Bedrock
    project: CloudName = ""  # Vertex AI
    auth_url: str = ""  # ChatGPT: another address for the sign-in server
    models: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict)
    context_window: Positive | None = None
    max_output: Positive | None = None
    price: Price | None = None


class NetworkSettings(Section, frozen=True):
    proxy: str = ""
    ca_file: str = ""
    retries: Annotated[int, Meta(ge=0, le=10)] = 4
    busy_seconds: Annotated[float, Meta(ge=0)] = 300  # to wait out a rate limit or an overload
    stall_seconds: Annotated[float, Meta(gt=0)] = 300


class AgentSettings(Section, frozen=True):
    mode: Mode = "ask"
    max_steps: Positive = 200
    budget_usd: Annotated[float, Meta(gt=0)] | None = None  # of one turn
    budget_tokens: Positive | None = None
    compact_at: Annotated[int, Meta(ge=10_000)] = 200_000  # tokens, where the window allows that many
    checkpoints: bool = True


class SessionSettings(Section, frozen=True):
    terminal_continue: bool = True
    archive_after_days: Positive | None = None


class TaskSettings(Section, frozen=True):
    at_once: Annotated[int, Meta(ge=1, le=200)] = 20  # further background tasks queue
    idle_seconds: Annotated[float, Meta(ge=1)] = 300  # after which their process ends


class NotifySettings(Section, frozen=True):
    alerts: bool = True  # in terminals and editors
    after_seconds: Annotated[float, Meta(ge=0)] = 30  # without a prompt or an answer, the user is elsewhere
    command: tuple[str, ...] = ()  # a program and its first arguments


class DisplaySettings(Section, frozen=True):
    resume_display: Literal["full", "minimal"] = "full"
    keys: Literal["emacs", "vi"] = "emacs"


class McpServer(Section, frozen=True):
    """A `command` to start, or a `url` to reach."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    cwd: str = ""  # of the command; the session's folder where empty
    transport: Literal["http", "sse"] = "http"  # of the url
    client_id: str = ""  # for OAuth, where a client cannot register by itself
    callback_port: Annotated[int, Meta(ge=0, le=65535)] = 0  # the one that was registered with it
    enabled: bool = True


class Hook(Section, frozen=True):
    command: str
    tools: str = "*"  # patterns of names, with `|` between them
    files: str = ""  # a glob
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 60
    sandbox: bool = True  # in the modes that have one


Hooks = str | Hook | tuple[str | Hook, ...]


class HookSettings(Section, frozen=True):
    before_tool: Hooks = ()
    after_tool: Hooks = ()
    after_edit: Hooks = ()
    turn_end: Hooks = ()


class LanguageServerSettings(Section, frozen=True):
    """A language server of the user's own, or changes to a built-in one of the same name."""

    enabled: bool = True
    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)


class LanguageSettings(Section, frozen=True):
    enabled: bool = True
    wait_seconds: Annotated[float, Meta(ge=0)] = 1.5  # for the errors of an edit
    timeout_seconds: Annotated[float, Meta(gt=0)] = 60
    idle_seconds: Annotated[float, Meta(gt=0)] = 600
    servers: dict[str, LanguageServerSettings] = field(default_factory=dict)


class PlatformSettings(Section, frozen=True):
    token_env: str = ""
    app_token_env: str = ""  # Slack's Socket Mode
    url: str = ""  # the Matrix homeserver, or another address for the platform's API
    allow: tuple[str | int, ...] = ()
    pairing: bool = False
    root: str = ""
    role: str = ""


class GatewaySettings(Section, frozen=True):
    root: str = ""
    telegram: PlatformSettings | None = None
    matrix: PlatformSettings | None = None
    slack: PlatformSettings | None = None
    discord: PlatformSettings | None = None

    def token_variables(self) -> set[str]:
        platforms = filter(None, (self.telegram, self.matrix, self.slack, self.discord))
        named = {name for platform in platforms for name in (platform.token_env, platform.app_token_env)}
        return named | {*TOKEN_VARIABLES.values(), SLACK_APP_TOKEN_VARIABLE}


class Settings(Section, frozen=True):
    model: ModelSettings = ModelSettings()
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    network: NetworkSettings = NetworkSettings()
    agent: AgentSettings = AgentSettings()
    session: SessionSettings = SessionSettings()
    tasks: TaskSettings = TaskSettings()
    notify: NotifySettings = NotifySettings()
    display: DisplaySettings = DisplaySettings()
    mcp: dict[str, McpServer] = field(default_factory=dict)
    hooks: HookSettings = HookSettings()
    languages: LanguageSettings = LanguageSettings()
    gateway: GatewaySettings = GatewaySettings()
