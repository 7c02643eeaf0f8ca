"""Dispatch to workers, all on this machine, so they share its cores with the coordinator and PostgreSQL."""

import time
from contextlib import ExitStack, closing

from bench.rig import machine, report, run_cli, until_agent_starts, wait_until_idle
from shiftboss.cli.client import call
from shiftboss.model.clock import from_iso
from tests.support.postgres import Postgres
from tests.support.workers import Worker, accepts, free_port
from tests.support.world import eventually

TICKETS = 40


def measure():
    with closing(Postgres()) as postgres:
        for count in (1, 2, 4):
            with machine() as world, ExitStack() as stack:
                port = free_port()
                world.configure(database=postgres.new_database(), cluster={"url": f"http://127.0.0.1:{port}"})
                world.project(concurrency=8, max_unreviewed=100_000)
                run_cli("up")
                eventually(lambda port=port: accepts(port))
                workers = [
                    stack.enter_context(closing(Worker(world, f"w{number}"))) for number in range(count)
                ]
                world.configure(accounts={"scripted": None})
                for worker in workers:
                    worker.join()
                    eventually(worker.online)
                _measure(workers)


def _measure(workers):
    def calls():
        return sorted((made for worker in workers for made in worker.calls()), key=lambda made: made["at"])

    def ticket(number):
        return until_agent_starts(calls, call, "work.do", text=f"Task {number}", project="site")

    report(f"{len(workers)} workers: ticket queued to agent started", [ticket(number) for number in range(9)])
    call("fleet.pause")
    for number in range(TICKETS):
        call("work.do", text=f"Queued {number}", project="site")
    start = time.time()
    call("fleet.resume")
    wait_until_idle()
    last = from_iso(max(run["endedAt"] for run in call("runs.list")["runs"]))
    report(f"{len(workers)} workers: throughput", TICKETS / (last - start), "runs a second")
