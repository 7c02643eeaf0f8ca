from shiftboss.fleet.seams import Parts
from shiftboss.mcp import runs

PARTS = Parts(
    spec_editors=[runs.give_tools],
    run_observers=[runs.notice_denials],
)
