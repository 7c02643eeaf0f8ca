from shiftboss.config.fleet import CHECKS
from shiftboss.fleet.routines import (
    aftermath,
    beats,
    briefs,
    catalog,
    conversations,
    explaining,
    rails,
    scheduler,
)
from shiftboss.fleet.routines.sensors import local, polling, web
from shiftboss.fleet.routines.sensors.protocol import register_sensor
from shiftboss.fleet.seams import Parts

register_sensor(local.CommandSensor())
register_sensor(local.FileSensor())
register_sensor(local.GitSensor())
register_sensor(local.DeadmanSensor())
register_sensor(web.UrlSensor())
register_sensor(web.FeedSensor())
CHECKS.append(polling.check_sensors)

PARTS = Parts(
    thread_kinds=[beats.BeatKind(), conversations.ConversationKind()],
    hold_rules=[rails.rail_rule, beats.beat_rule],
    reconcilers=[
        catalog.read_stale_projects,
        # Before the sensors, so that a new routine hears a new sensor's first report.
        scheduler.fire_due_routines,
        polling.poll_due_sensors,
        beats.end_spent_beats,
        aftermath.reset_released_breakers,
    ],
    watches=[catalog.watch_routines],
    signal_sources=[explaining.routine_signals, explaining.sensor_signals, rails.rail_signals],
    subject_explainers=[explaining.explain],
    spec_editors=[briefs.apply_role],
    run_observers=[aftermath.observe_run, conversations.resend_to_new_session, rails.record_crossing],
)
