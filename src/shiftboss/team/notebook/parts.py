from shiftboss.fleet.seams import Parts
from shiftboss.team.notebook import excerpt, inbox_runs

PARTS = Parts(
    thread_kinds=[inbox_runs.InboxKind()],
    hold_rules=[inbox_runs.one_reader_rule],
    spec_editors=[excerpt.add_notebook],
)
