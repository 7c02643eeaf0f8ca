from shiftboss.delivery import checks, gates, implement, performing
from shiftboss.fleet.seams import Parts

PARTS = Parts(
    performers=[implement.Implement()],
    reconcilers=[checks.check_proposals, performing.perform_approved],
    signal_sources=[gates.gate_signals],
    explainers=[gates.explain_gates],
)
