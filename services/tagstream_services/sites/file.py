"""`--sites FILE`: TOML with a table for each site."""

import tomllib
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tagstream.errors import InputError
from tagstream.events import describe
from tagstream.scoring.policy import Policy
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.live.source import ModelSource
from tagstream_services.sites.site import Site, check_names


class SiteTable(BaseModel):
    store: str | None = None
    model: str | None = None
    model_version: str | None = None
    topic_prefix: str | None = None
    token_file: str | None = None
    admin_token_file: str | None = None
    auto_precision: float | None = None
    min_score: float | None = None


def read_sites(path: Path, cluster: Cluster | None, policy: Policy, device: str, threads: int | None) -> list[Site]:
    """The other arguments are the command line's, which hold for every site that says nothing else."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f'{path} must hold only a table for each site, such as [beer] with store = "beer/store"')
    check_names(list(tables))

    sites = []
    for name, table in tables.items():
        if unknown := sorted(table.keys() - SiteTable.model_fields.keys()):
            known = ", ".join(SiteTable.model_fields)
            raise InputError(f"{path}, [{name}]: {unknown[0]} is not one of {known}. A name with a dot needs quotes")
        try:
            sites.append(_site(name, SiteTable.model_validate(table), path.parent, cluster, policy, device, threads))
        except (ValidationError, InputError) as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{path}, [{name}]: {cause}") from None
    _check_apart(path, sites)
    return sites


def _site(
    name: str, table: SiteTable, folder: Path, cluster: Cluster | None, policy: Policy, device: str, threads: int | None
) -> Site:
    def beside_the_file(path: str | None) -> Path | None:
        return (folder / Path(path).expanduser()).resolve() if path else None

    if bool(table.store) == bool(table.model):
        raise InputError("give either store or model")
    store = table.store
    if store:
        store = store.rstrip("/") if "://" in store else str(beside_the_file(store))
    if cluster:
        prefix = f"{cluster.prefix}{name}." if table.topic_prefix is None else table.topic_prefix
        cluster = replace(cluster, prefix=prefix)
    return Site(
        name=name,
        source=ModelSource(beside_the_file(table.model), store, table.model_version, device, threads),
        policy=replace(policy, **table.model_dump(include={"auto_precision", "min_score"}, exclude_none=True)),
        cluster=cluster,
        token_file=beside_the_file(table.token_file),
        admin_token_file=beside_the_file(table.admin_token_file),
    )


def _check_apart(path: Path, sites: list[Site]) -> None:
    """Two sites with one store or one set of topics would learn each other's questions."""
    owners: dict[tuple[str, str], str] = {}
    for site in sites:
        own = {"store": site.source.store, "topic_prefix": site.cluster.prefix if site.cluster else None}
        for setting, value in own.items():
            if value is not None and (owner := owners.setdefault((setting, value), site.name)) != site.name:
                raise InputError(f"{path}: [{owner}] and [{site.name}] have the same {setting}")
