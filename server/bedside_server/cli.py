"""`bedside serve`."""

import asyncio
import gc
import signal
import sys
from contextlib import AbstractAsyncContextManager, nullcontext

import click

from bedside_server.app import open_gate
from bedside_server.gate import Gate
from bedside_server.logs import start_logging
from bedside_server.options import with_settings
from bedside_server.server import running
from bedside_server.settings import Settings

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run


@click.command()
@with_settings()
def serve(settings: Settings) -> None:
    """Serve the models over gRPC, and HTTP with --http, until SIGTERM or Ctrl-C, then finish the calls in flight.

    Each flag can also be set in the environment (--tls-cert as BEDSIDE_TLS_CERT) or in the --config file.
    """
    settings.check_exposure(settings.listen)
    start_logging(settings.log_level)
    with open_gate(settings) as gate:
        run(_serve(gate))


async def _serve(gate: Gate) -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    async with running(gate) as address, _gateway(gate) as url:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        # What is loaded now lives for good; scanning it in each full collection would stall every call.
        gc.freeze()
        click.echo(f"Serving {', '.join(gate.service.models)} on {address}")
        if url:
            click.echo(f"HTTP on {url}")
        await stop.wait()


def _gateway(gate: Gate) -> AbstractAsyncContextManager[str | None]:
    if not gate.settings.http:
        return nullcontext()
    from bedside_server.gateway.server import serving_http

    return serving_http(gate, gate.settings.http)
