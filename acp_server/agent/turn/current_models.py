"""Following the provider's list of models: renewing it between turns, and going on when a model is gone."""

from contextlib import suppress

from acp_server.agent.session.lifecycle import first_model
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import ModelSet, Notice
from acp_server.messages import ModelRef
from acp_server.models.endpoints import find_endpoint, has_model_list
from acp_server.models.listings import Listing, is_stale
from acp_server.models.request import NoSuchModel


def renew_in_background(run: RunContext) -> None:
    model, checked = run.state.model, run.engine.models.list_checked
    if model and model not in checked and has_model_list(run.settings, model.provider):
        checked.add(model)
        if is_stale(run.engine.home, model.provider, model.base_url):
            run.engine.tasks.start(_renew(run, model))


async def replace_missing(run: RunContext, error: NoSuchModel) -> None:
    """Move to the newest of the family if the model was only Baton's default. A user's choice is never changed."""
    from acp_server.models.discovery import with_alternatives

    model = run.state.model
    assert model
    was_default = _default(run) == model
    listing = await _renew(run, model)
    if not was_default or (successor := _default(run)) in (None, model):
        raise with_alternatives(error, model, listing) from None
    assert successor
    notice = Notice(f"{model.provider} no longer serves {model.name}, so this session uses {successor.name}.")
    await run.session.append(ModelSet(successor), notice)


def _default(run: RunContext) -> ModelRef | None:
    with suppress(BatonError):
        return first_model(run.engine, run.session)
    return None


async def _renew(run: RunContext, model: ModelRef) -> Listing:
    from acp_server.models.discovery import listing_near

    endpoint = find_endpoint(run.engine.home, run.settings, model)
    return await listing_near(run.engine.models, run.settings, endpoint)
