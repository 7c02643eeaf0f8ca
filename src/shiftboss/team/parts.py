from shiftboss.fleet.seams import Parts
from shiftboss.team import agreements, batches, roster, subagents, upkeep
from shiftboss.team.advisors import suggestions
from shiftboss.team.documents import performer as documents
from shiftboss.team.workflows import launching, nodes, rails

# Ahead of every observer that takes a successful run for the end of its thread's turn.
FIRST = Parts(run_observers=[subagents.park_parent])

PARTS = Parts(
    thread_kinds=[subagents.SubagentKind(), launching.WorkflowKind(), nodes.NodeKind()],
    performers=[roster.RosterChange(), batches.AddTickets(), documents.DocumentChange(), launching.Launch()],
    hold_rules=[rails.workflow_rail_rule],
    reconcilers=[subagents.mind_subagents, upkeep.keep_up],
    signal_sources=[agreements.agreement_signals, rails.workflow_signals, suggestions.suggestion_signals],
    explainers=[subagents.explain_parents],
    spec_editors=[
        subagents.keep_confinement,
        nodes.keep_read_only,
        agreements.mention_agreements,
    ],
    decision_observers=[
        roster.refuse_stale_roster,
        batches.refuse_broken_batch,
        documents.refuse_stale_document,
        launching.observe_launch,
        nodes.end_when_decided,
    ],
)
