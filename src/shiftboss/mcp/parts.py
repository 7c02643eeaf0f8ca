from shiftboss.fleet.seams import Parts
from shiftboss.mcp import runs

PARTS = Parts(
    spec_editors=[runs.give_tools],
    progress_observers=[runs.load_sdk_while_cli_boots],
    run_observers=[runs.notice_denials],
)
