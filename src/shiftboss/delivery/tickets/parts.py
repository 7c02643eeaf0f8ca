from shiftboss.delivery.tickets import (
    explaining,
    holds,
    kind,
    merges,
    records,
    restacking,
    sharing,
    signals,
    sources,
    stacks,
    sync,
)
from shiftboss.fleet import takeover
from shiftboss.fleet.routines.sources import register_source
from shiftboss.fleet.seams import Parts

for source in sources.SOURCES:
    register_source(source)

PARTS = Parts(
    thread_kinds=[kind.TicketKind()],
    hold_rules=[takeover.takeover_rule, holds.backlog_rule, holds.unreviewed_rule],
    reconcilers=[
        sync.sync_changed_backlogs,
        sharing.exchange_shared_backlogs,
        restacking.restack_stale_threads,
        records.keep_records,
        merges.close_merged_tickets,
    ],
    watches=[sync.backlog_fingerprints, merges.default_branches],
    signal_sources=[signals.backlog_signals, sharing.sharing_signals, takeover.takeover_signals],
    explainers=[stacks.explain_stacks],
    subject_explainers=[explaining.explain_long_queues],
    spec_editors=[sources.keep_curators_from_editing],
    run_observers=[records.note_card],
    decision_observers=[stacks.approve_in_order],
)
