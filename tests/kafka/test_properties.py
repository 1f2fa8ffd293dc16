"""From variables and flags to the clients' properties."""

import click
import pytest
from click.testing import CliRunner

from a2ing.commands.options import with_settings


def settings_from(environment, *flags):
    command = with_settings()(click.command("probe")(lambda settings: settings))
    result = CliRunner().invoke(command, flags, env=environment, standalone_mode=False)
    assert result.exception is None
    return result.return_value


@pytest.fixture
def file(tmp_path):
    (tmp_path / "value").write_text("from-file\n")
    return str(tmp_path / "value")


@pytest.mark.parametrize(
    ("variables", "flags", "servers"),
    [
        ([], [], "localhost:9092"),
        ([""], [], "from-variable"),
        (["_FILE"], [], "from-file"),
        (["_FILE", ""], [], "from-file"),
        (["_FILE", ""], ["--bootstrap-servers=from-flag"], "from-flag"),
    ],
)
def test_the_brokers_come_from_the_most_specific_source(file, variables, flags, servers):
    values = {"": "from-variable", "_FILE": file}
    environment = {f"A2ING_KAFKA_BOOTSTRAP_SERVERS{ending}": values[ending] for ending in variables}
    assert settings_from(environment, *flags).kafka == {"bootstrap.servers": servers}


@pytest.mark.parametrize(
    "name",
    [
        "sasl.oauthbearer.assertion.file",
        "sasl.oauthbearer.assertion.private.key.file",
        "sasl.oauthbearer.assertion.jwt.template.file",
        "log_level",
    ],
)
def test_a_property_of_librdkafka_is_passed_as_it_is(name):
    variable = "A2ING_KAFKA_" + name.upper().replace(".", "_")
    assert settings_from({variable: "3"}).kafka[name] == "3"
    assert settings_from({}, f"--kafka={name}=3").kafka[name] == "3"


def test_the_registrys_properties_can_come_from_files_and_are_never_shown(file):
    environment = {"A2ING_SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO_FILE": file}
    settings = settings_from(environment, "--schema-registry-url=https://registry")
    assert settings.schema_registry == {
        "url": "https://registry",
        "basic.auth.user.info": "from-file",
    }
    assert "from-file" not in repr(settings)
