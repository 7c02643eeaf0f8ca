"""A line for each command that needs no terminal, provider, service manager, GitHub or second machine."""

import shlex
import statistics

from bench.rig import run_cli, timed, wait_until_idle

READS = """
status; status --format line; why; runs; runs --ticket old-7; logs {gate_run}; feed; spend; usage; gates; asks
digest; reports; disk; network; messages; pulls; browsers; advice; version; doctor; notebook {agent}
account list; actions list; actions describe {id}; actions availability {id}; actions run {id}
agent list; agent roles; agent show {agent}; agreement list; agreement show {agreement}; checkout list
checkout open {thread}; document list; document show {root} {path}; document history {root} {path}
machine list; notify list; project list; routine list; sensor list; subagent list
schedule show; schedule plan --hours "mon-fri 9-17" --accounts 8; workflow list; workflow show {workflow}
ticket list --project {project}; ticket show {ticket} --project {project}; queue list --project {project}
"""
WRITES = """
ticket add Fresh --project {project}; ticket edit fresh --priority 9 --project {project}
ticket claim fresh --project {project}; ticket release fresh --project {project}
ticket close fresh --project {project}; queue add Tidy --project {project}
queue move Tidy --first --project {project}; queue claim Tidy --project {project}
queue release Tidy --project {project}; queue done Tidy --project {project}; backlog sync --project {project}
do Later --project {project}; approve {gates[0]}; reject {gates[1]} --reason No; revise {gates[2]} Again
answer a1 Yes; dismiss a2; note bob Hello; prompt bob Hello; beat bob; override {agent}
away; back; pause; resume; schedule set "mon-fri 9-17"; schedule pings off; account set scripted --reserve 30
agent add carol --role assistant --yes; agent edit carol --model small --yes; agent remove carol --yes
routine enable maintenance --agent {agent}; routine disable maintenance --agent {agent}
workflow cancel {workflow}; project remove {project} --force; down
"""


def time_all(world, examples):
    examples = examples | {"gate_run": world.json("runs")["runs"][0]["id"]}
    timings = {}
    for lines, repeats in ((READS, 5), (WRITES, 1)):
        for line in lines.strip().replace("\n", "; ").split("; "):
            wait_until_idle(600) if repeats == 1 else None
            arguments = shlex.split(line.format(**examples))
            timings[line] = statistics.median(timed(run_cli, *arguments) for _ in range(repeats))
    return timings
