"""URLs, passwords and TLS."""

import subprocess
import traceback

import pytest

import paceline
from tests.redis_server import RedisServer, free_port
from tests.stores.live import eventually, order, weight
from tests.virtual import ORDER, admitted

SECRET = "hunter2"


def told(error):
    """All that a crash report could show."""
    assert error.value.__context__ is None
    return "".join(traceback.format_exception_only(error.value))


@pytest.fixture
def guarded():
    with RedisServer(password=SECRET) as server:
        yield server


@pytest.mark.parametrize(
    "url",
    [
        "redis://",
        f"redis://:{SECRET}",
        f"redis://localhost:{SECRET}",
        f"redis://localhost:1/{SECRET}@localhost",
        f"redis://localhost:1#{SECRET}@localhost",
        f"redis://localhost:1?{SECRET}@localhost",
        f"redis://:[{SECRET}@localhost",
        f"redis://:{SECRET}@localhost/first",
        f"redis://:{SECRET}@localhost?decode_responses=1",
        f"redis://:{SECRET}@localhost?ssl_ca_certs=file",
        f"rediss://:{SECRET}@localhost?ssl_cert_reqs=perhaps",
    ],
)
def test_bad_url_is_one_error_that_does_not_quote_it(url):
    with pytest.raises(paceline.ConfigError, match="Write redis://") as error:
        paceline.Governor(url)

    assert SECRET not in told(error)


@pytest.mark.parametrize(
    ("login", "database", "cure"),
    [
        (f":{SECRET}x@", 0, "Correct the user name or password"),
        ("", 0, "Correct the user name or password"),
        (f"reader:{SECRET}@", 0, "Let the user script"),
        (f"stranger:{SECRET}@", 0, "Let the user script"),
        (f":{SECRET}@", 99, "Correct the database number"),
    ],
)
def test_wrong_login_is_one_error_with_its_cure(guarded, new_bot, login, database, cure, caplog):
    guarded.client.execute_command(f"ACL SETUSER reader on >{SECRET} ~* +@read")
    guarded.client.execute_command(f"ACL SETUSER stranger on >{SECRET} ~other:* +@all")

    with pytest.raises(paceline.StateError, match=cure) as error:
        order(new_bot(f"redis://{login}127.0.0.1:{guarded.port}/{database}"))

    assert SECRET not in told(error)
    assert not [message for message in caplog.messages if "Redis" in message]


def test_user_with_only_the_documented_rights_can_work(guarded, new_bot):
    rights = "+evalsha +script|load +select +time +get +set +del +@hash"
    guarded.client.execute_command(f"ACL SETUSER bot on >p@ss/ ~paceline:* {rights}")
    bot = new_bot(f"redis://bot:p%40ss%2F@127.0.0.1:{guarded.port}/3")

    order(bot)

    assert weight(bot).used == 1
    assert list(guarded.client.info("keyspace")) == ["db3"]


def test_password_that_changes_later_is_an_outage(guarded, new_bot, caplog):
    bot = new_bot(guarded.url)
    order(bot)

    guarded.client.config_set("requirepass", "another")
    guarded.client.client_kill_filter(_type="normal")

    eventually(lambda: "Correct the user name or password" in caplog.text)
    assert (admitted(bot, "POST", ORDER), admitted(bot, "DELETE", ORDER)) == (0, 10)
    assert SECRET not in caplog.text


@pytest.fixture
def tls_port(tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost"
    subprocess.run(make.split(), check=True, capture_output=True)
    port = free_port()
    files = ("--tls-cert-file", tmp_path / "cert", "--tls-key-file", tmp_path / "key")
    with RedisServer("--tls-port", str(port), "--tls-auth-clients", "no", *files):
        yield port


def test_tls_needs_a_certificate_that_is_trusted_for_that_host(tls_port, new_bot):
    for distrusted in (f"localhost:{tls_port}", f"127.0.0.1:{tls_port}?ssl_ca_certs=cert"):
        with pytest.raises(paceline.StateError, match="certificate verify failed"):
            order(new_bot(f"rediss://{distrusted}"))

    bot = new_bot(f"rediss://localhost:{tls_port}?ssl_ca_certs=cert")
    order(bot)

    assert weight(bot).used == 1
