from pathlib import Path

import click
import structlog
from threadpoolctl import threadpool_limits

from a2ing import logs
from a2ing.commands.options import TARGET, with_settings
from a2ing.commands.signals import ending_on_signal
from a2ing.console.access import Access
from a2ing.console.server import serving
from a2ing.settings import Settings

log = structlog.get_logger()


@with_settings(TARGET)
@click.command("console")
@click.option(
    "--host",
    default=Access.host,
    envvar="A2ING_CONSOLE_HOST",
    show_envvar=True,
    help="Address to listen on. Any but loopback needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=Access.port,
    envvar="A2ING_CONSOLE_PORT",
    show_envvar=True,
    help="Port to listen on.",
)
@click.option(
    "--token",
    envvar="A2ING_CONSOLE_TOKEN",
    show_envvar=True,
    help="The secret that people must give. Other users of a machine can see flags.",
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="A2ING_CONSOLE_TOKEN_FILE",
    show_envvar=True,
    help="Read the token from this file.",
)
@click.option(
    "--image-hosts",
    default="",
    envvar="A2ING_CONSOLE_IMAGE_HOSTS",
    show_envvar=True,
    help="Hosts that images may load from, as cdn.example.com,*.example.org.",
)
@click.option(
    "--user-header",
    envvar="A2ING_CONSOLE_USER_HEADER",
    show_envvar=True,
    help="The header in which a sign-in proxy names the person, such as X-Forwarded-Email.",
)
@click.option(
    "--sign-out-url",
    envvar="A2ING_CONSOLE_SIGN_OUT_URL",
    show_envvar=True,
    help="Where signing out leads, such as the proxy's /oauth2/sign_out.",
)
def command(
    settings: Settings,
    host: str,
    port: int,
    token: str | None,
    token_file: Path | None,
    image_hosts: str,
    user_header: str | None,
    sign_out_url: str | None,
) -> None:
    """Label records and review the model in a web page, and classify records over HTTP."""
    logs.configure(settings.log_level)
    threadpool_limits(1)
    if token_file:
        token = token_file.read_text(errors="replace").strip()
    hosts = tuple(image_hosts.lower().replace(",", " ").split())
    access = Access(host, port, token, hosts, user_header, sign_out_url)
    with ending_on_signal() as ending, serving(settings, access) as console:
        log.info("console listening", url=console.url)
        while not (ending.wait(0.25) or console.following.done()):
            pass
    console.following.result()
