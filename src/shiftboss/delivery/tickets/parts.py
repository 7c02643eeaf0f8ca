from shiftboss.delivery.tickets import kind, sync
from shiftboss.fleet.seams import Parts

PARTS = Parts(
    thread_kinds=[kind.TicketKind()],
    hold_rules=[kind.unreviewed_rule],
    reconcilers=[sync.sync_changed_backlogs],
    watches=[sync.backlog_fingerprints],
)
