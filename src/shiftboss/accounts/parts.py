from shiftboss.accounts import capacity, logins, outcomes
from shiftboss.fleet.seams import Parts

PARTS = Parts(
    hold_rules=[capacity.account_rule, logins.login_check_rule],
    routers=[capacity.skip_absent_defaults],
    reconcilers=[logins.probe_logins],
    watches=[logins.parked_credentials],
    signal_sources=[capacity.missing_cli_signals],
    run_observers=[outcomes.judge_account],
)
