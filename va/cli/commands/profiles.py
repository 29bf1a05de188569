"""`va profiles` and `va profile`. They need no daemon, and use one only if it is named."""

import json
import os
import sys
from argparse import BooleanOptionalAction
from typing import Any

from va.cli.invocation import Invocation, table
from va.cli.keys import add_key_flags
from va.cli.parsing import Commands, Parser
from va.client.endpoint import in_url
from va.core.errors import Conflict, VaError
from va.core.text import printable
from va.protocol.providers import OfferedModel, ProfileSummary, ProfileView, RestingProfile

_EFFORTS = ("none", "off", "minimal", "low", "medium", "high", "xhigh", "max")


def register(commands: Commands) -> None:
    commands.add("profiles", list_all, "list the provider profiles")
    group = commands.group("profile", "manage provider profiles")
    group.add("list", list_all, "the same as `va profiles`")

    parser = group.add("add", add, "add a provider profile")
    parser.add_argument(
        "--provider", metavar="ID", help="from `va profile catalog` (default: NAME, else custom)"
    )
    parser.add_argument("--force", action="store_true", help="replace a profile of that name")
    _add_form_flags(parser)
    _add_form_flags(group.add("edit", edit, "change what the flags name, and keep the rest"))
    group.add("models", models, "list the models that a profile's provider has").add_argument(
        "name", metavar="NAME"
    )

    parser = group.add("key", replace_key, "replace a profile's API key, and keep the rest")
    parser.add_argument("name", metavar="NAME")
    add_key_flags(parser)
    group.add("show", show, "show a profile, without its secrets").add_argument(
        "name", metavar="NAME"
    )
    group.add("remove", remove, "remove a profile and revoke its bridge keys").add_argument(
        "name", metavar="NAME"
    )
    parser = group.add("test", test, "try a reply, streaming and a tool call on the provider")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--model", help="default: the profile's")
    group.add("catalog", catalog, "list the providers that va knows")


def _add_form_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME")
    add("--model", action="append", default=[], help="may be repeated; the first is the default")
    add("--url", help="the provider's base URL, in place of the catalog's")
    add(
        "--api-type",
        action="append",
        metavar="TYPE",
        help="openai-chat, openai-responses, anthropic or gemini; may be repeated",
    )
    add("--endpoint", metavar="ID", help="a region or plan from the catalog")
    add("--label", help="the name to show")
    add("--context-window", type=int, metavar="TOKENS", help="when the agent should compact")
    add("--price", metavar="IN,OUT[,READ[,WRITE]]", help="US dollars a million tokens, or none")
    add("--reasoning-effort", type=str.lower, metavar="LEVEL", help=", ".join(_EFFORTS))
    add("--text-only", action=BooleanOptionalAction, help="the model takes no image or file")
    add("--use-proxy", action=BooleanOptionalAction, help="go through the `proxy` setting")
    fallback = parser.add_mutually_exclusive_group().add_argument
    fallback("--fallback", action="append", metavar="OTHER", help="stands in; may be repeated")
    fallback("--no-fallback", action="store_true", help="no other profile stands in")
    add_key_flags(parser)


def list_all(invocation: Invocation) -> None:
    if not invocation.wants_local_daemon:
        entries = invocation.endpoint.call(list[ProfileSummary], "GET", "/profiles")
    else:
        from va.agents.listing import summarize_all

        entries = summarize_all()
    rows = [
        (
            entry["id"],
            entry["label"],
            entry["provider"] or None,
            next((target["model"] for target in entry["launch_targets"]), None),
            ", ".join(entry["api_types"]) or None,
            ", ".join(entry.get("fallbacks", ())) or None,
        )
        for entry in entries
    ]
    text = table(("ID", "LABEL", "PROVIDER", "MODEL", "API", "FALLBACKS"), rows)
    if not invocation.json and any(entry.get("fallbacks") for entry in entries):
        text = "\n".join([text, *_resting_lines(invocation)])
    invocation.show(entries, text if rows else "No provider profiles. Add one: va profile add")
    for problem in filter(None, (entry["problem"] for entry in entries)):
        print(f"va: warning: {printable(problem)}", file=sys.stderr)


def _resting_lines(invocation: Invocation) -> list[str]:
    try:
        resting = invocation.endpoint.call(
            list[RestingProfile], "GET", "/bridge/resting", timeout=2
        )
    except VaError:  # with no daemon, nothing rests
        return []
    return [
        f"{each['id']} rests for {each['seconds_left']} s after HTTP {each['status']}"
        + (f"; {each['standing_in']} stands in" if each["standing_in"] else "")
        for each in resting
    ]


def add(invocation: Invocation) -> None:
    from va.cli import profile_form
    from va.providers.editing import public_view
    from va.providers.form import ProfileForm, new_profile
    from va.providers.store import profile_exists, save_profile

    args, remote = invocation.args, not invocation.wants_local_daemon
    if remote and not invocation.endpoint.base_url.endswith("/va"):
        raise VaError("--base-url is the address of va's daemon; give the provider's with --url")
    if remote:
        listed = invocation.endpoint.call(list[ProfileSummary], "GET", "/profiles")
        exists = any(entry["id"] == args.name for entry in listed)
    else:
        exists = profile_exists(args.name)
    if exists and not args.force:
        raise Conflict(f"the provider profile {args.name!r} already exists; --force replaces it")
    provider, named = profile_form.named_provider(args), list(filter(str.strip, args.model))
    fields = profile_form.fields_of(args, named or ["-"])
    fields |= {"id": args.name, "provider": provider.id}
    new_profile(ProfileForm.read(fields))  # refuse a bad flag before the user has typed the key
    asks = profile_form.names_key(args) or provider.needs_key or provider.id == "custom"
    fields["api_key"] = profile_form.read_key(args, provider) if asks else ""
    if not named:
        picked = profile_form.pick_model(lambda: _offered(invocation, fields, None))
        window = args.context_window or picked["context_window"]
        fields["models"][0] |= {"id": picked["id"], "context_window": window}
    raw = new_profile(ProfileForm.read(fields))
    if not remote:
        view = public_view(save_profile(raw, "the new profile", replace=args.force))
    elif exists:
        view = invocation.endpoint.call(ProfileView, "PUT", _route(args.name), raw)
    else:
        view = invocation.endpoint.call(ProfileView, "POST", "/model-profiles", raw)
    _warn_of_unknown_effort(args.reasoning_effort)
    use = f"va session create claude --provider {args.name} --attach"
    invocation.done(f"Added {args.name}. Use it: {use}", view)


def edit(invocation: Invocation) -> None:
    from va.cli import profile_form
    from va.providers.catalog import provider_or_custom
    from va.providers.profile import Profile

    args, view = invocation.args, _view(invocation)
    named = list(filter(str.strip, args.model))
    if not named and (args.price or args.context_window is not None):
        named = Profile.parse(view, args.name).model_ids()
    fields = profile_form.fields_of(args, named)
    if profile_form.names_key(args):
        fields["api_key"] = profile_form.read_key(args, provider_or_custom(view["provider"]))
    if all(value is None for value in fields.values()):
        raise VaError("name what to change; `va profile edit --help` lists the flags")
    view = _change(invocation, view, fields)
    _warn_of_unknown_effort(args.reasoning_effort)
    invocation.done(f"Changed {args.name}. Its next call uses the change.", view)


def replace_key(invocation: Invocation) -> None:
    from va.cli.profile_form import read_key
    from va.providers.catalog import provider_or_custom

    view = _view(invocation)
    key = read_key(invocation.args, provider_or_custom(view["provider"]))
    if not (key or invocation.args.no_key):
        raise VaError("no key was given; --no-key removes the profile's")
    view = _save(invocation, {**view, "credentials": {"api_key": key}})
    invocation.done(f"Replaced the key of {view['id']}. Its next call uses the new one.", view)


def _change(invocation: Invocation, view: ProfileView, fields: dict[str, Any]) -> ProfileView:
    from va.providers.form import ProfileForm, edited_profile

    return _save(invocation, edited_profile(view, ProfileForm.read(fields)))


def _save(invocation: Invocation, edited: dict[str, Any]) -> ProfileView:
    from va.providers.editing import public_view, update_profile

    name = invocation.args.name
    if invocation.wants_local_daemon:
        return public_view(update_profile(name, edited, "the changed profile"))
    return invocation.endpoint.call(ProfileView, "PUT", _route(name), edited)


def _warn_of_unknown_effort(level: str | None) -> None:
    if level and level not in _EFFORTS:  # a model may have its own
        print(f"va: the level {level!r} is none of {', '.join(_EFFORTS)}", file=sys.stderr)


def models(invocation: Invocation) -> None:
    from va.cli.profile_form import model_table

    offered = _offered(invocation, {}, invocation.args.name)
    invocation.show(offered, model_table(offered))


def _offered(
    invocation: Invocation, fields: dict[str, Any], editing: str | None
) -> list[OfferedModel]:
    if not invocation.wants_local_daemon:
        query = "" if editing is None else f"?profile={in_url(editing)}"
        path = f"/provider-models{query}"
        return invocation.endpoint.call(list[OfferedModel], "POST", path, fields)
    import trio

    from va.bridge.model_list import offered_models
    from va.core.settings import load_settings
    from va.providers.form import ProfileForm, unsaved_profile

    profile = unsaved_profile(ProfileForm.read(fields), editing)
    return trio.run(offered_models, profile, load_settings().proxy, os.environ)


def show(invocation: Invocation) -> None:
    print(json.dumps(_view(invocation), indent=2, ensure_ascii=invocation.json))


def remove(invocation: Invocation) -> None:
    name = invocation.args.name
    if not invocation.wants_local_daemon:
        invocation.endpoint.request("DELETE", _route(name))
    else:
        from va.providers.store import remove_profile

        remove_profile(name)
    invocation.done(f"Removed {name}.", {"id": name})


def test(invocation: Invocation) -> int:
    from va.client.profile_probe import probe
    from va.providers.profile import Profile

    profile = Profile.parse(_view(invocation), invocation.args.name)
    endpoint = invocation.ensure_daemon()
    results = []
    for each in probe(endpoint, profile.id, profile.enabled_api_types(), invocation.args.model):
        results.append(each)
        if not invocation.json:  # as each ends, since a slow provider is often interrupted
            verdict = f"{'ok' if each['ok'] else 'FAILED'} in {each['seconds']:.1f} s"
            detail = ", ".join(each["passed"]) if each["ok"] else printable(each["detail"])
            print(f"{each['api_type']}: {verdict}: {detail}", flush=True)
    if invocation.json:
        invocation.show(results, "")
    return 0 if all(each["ok"] for each in results) else 2


def catalog(invocation: Invocation) -> None:
    from va.providers.catalog import all_providers

    providers = all_providers().values()
    rows = [
        (provider.id, provider.label, next(iter(endpoint.ids), None), ", ".join(endpoint.urls))
        for provider in providers
        for endpoint in provider.endpoints
    ]
    reply = [provider.model_dump() for provider in providers]
    invocation.show(reply, table(("ID", "LABEL", "ENDPOINT", "API"), rows))


def _view(invocation: Invocation) -> ProfileView:
    if not invocation.wants_local_daemon:
        return invocation.endpoint.call(ProfileView, "GET", _route(invocation.args.name))
    from va.providers.editing import public_view
    from va.providers.store import load_profile

    return public_view(load_profile(invocation.args.name))


def _route(name: str) -> str:
    return f"/model-profiles/{in_url(name)}"
