"""Provider profiles, and what the bridge and provider prep both need to know of them.

profile   the schema of `profiles/<id>.json`
catalog   the providers that va knows by name
store     `load_profile`, `list_profiles`, `save_profile`, `remove_profile`
editing   a profile without its secrets, and saving one that was edited in that form
keys      bridge keys: `record_key`, `find_launch`, `list_uses`, `revoke_launch`
route     `resolve_route`: the URL, headers, models and capabilities for one call

To serve `/va/local-api/{profile}/{scope}/{target}/...`:

    launch = find_launch(key)                     # None, or another profile's: 401
    route = resolve_route(load_profile(profile), scope, target)
    model = route.map_model(body.get("model"))
    POST route.url(model.upstream_id, stream=...) with route.headers

`store` and `keys` block on the disk: a lookup reads one small file, so an edit or a revocation
holds from the next request on. Bad input raises `VaError`, and an unknown name `NotFound`.
"""
