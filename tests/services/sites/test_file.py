"""`--sites FILE`, and the tokens and encoders of several sites."""

import pytest

from tagstream import Policy
from tagstream.compute.runtime import Runtime
from tagstream.model.model import Model
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.sites.file import read_sites
from tagstream_services.sites.folder import SiteFolder
from tests.fixtures.services import run
from tests.fixtures.trainer import renamed


def test_a_table_overrides_the_command_line_and_its_paths_start_at_the_file(tmp_path):
    beer_table = '\ufeff[beer]\r\nstore = "stores/beer"\r\nmin_score = 0.2\r\n'
    text = beer_table + '[tea]\r\nstore = "s3://models/tea"\r\ntopic_prefix = ""'
    (tmp_path / "sites.toml").write_text(text)
    beer, tea = read_sites(tmp_path / "sites.toml", Cluster("kafka:9092"), Policy(0.95), "cpu", 1)
    assert (beer.source.store, beer.cluster.prefix) == (str(tmp_path / "stores/beer"), "tagstream.beer.")
    assert (tea.source.store, tea.cluster.prefix) == ("s3://models/tea", "")
    assert (beer.policy, tea.policy) == (Policy(0.95, 0.2), Policy(0.95))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a table for each site"),
        ('store = "a"', "a table for each site"),
        ("[beer]\nstore = a", "not TOML"),
        ("[beer]", "[beer]: give either store or model"),
        ('[beer]\nstore = "a"\ntoken = "hunter2"', "[beer]: token is not one of store,"),
        ('["a/b"]\nstore = "a"', "no name for a site"),
        ('[a]\nstore = "x"\n[b]\nstore = "./x/"', "[a] and [b] have the same store"),
        ('[a]\nstore = "a"\n[b]\nstore = "b"\ntopic_prefix = "tagstream.a."', "the same topic_prefix"),
        (
            '[a]\nstore = "a"\ntoken_file = "t"\n[b]\nstore = "b"\nadmin_token_file = "t"',
            "of the site a is also the admin token of the site b",
        ),
        ('[a]\nstore = "a"\ntoken_file = "missing"', "cannot read the token file"),
        ('[a]\nstore = "a"\ntoken_file = "t"\n[b]\nstore = "b"', "other machines can reach"),
    ],
)
def test_a_mistaken_file_is_refused(text, message, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "sites.toml").write_text(text)
    (tmp_path / "t").write_text("hunter2")
    result = run("api", "--sites", tmp_path / "sites.toml", "--brokers", "127.0.0.1:1", "--host", "0.0.0.0")
    assert (result.exit_code, message in result.stderr, "hunter2" in result.stderr) == (1, True, False), result.stderr


def test_a_sites_folder_is_not_taken_for_its_store(tmp_path):
    SiteFolder.open(tmp_path, create=True)
    assert "give it as --site" in run("models", "list", "--store", tmp_path).stderr


def test_two_folders_of_one_name_are_refused(tmp_path):
    assert "two sites are named 'site'" in run("serve", tmp_path / "a/site", tmp_path / "b/site").stderr
    assert not list(tmp_path.iterdir())


def test_models_share_an_encoder_and_keep_their_own_boilerplate(model, tmp_path):
    other = renamed(model, tmp_path / "other", "other")
    manifest = Model.load(other, Runtime()).manifest
    with_form = manifest.model_copy(update={"encoder": manifest.encoder.with_boilerplate(("0123456789abcdef",))})
    (other / "manifest.json").write_text(with_form.model_dump_json())
    first, second = (Model.load(folder, Runtime()).encoder for folder in (model, other))
    assert (first.transformer, first.table) == (second.transformer, second.table)
    assert (first.info.boilerplate, second.fingerprint) == ((), with_form.encoder.fingerprint)
    assert Model.load(model, Runtime(threads=1)).encoder.transformer is not first.transformer
