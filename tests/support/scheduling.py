"""For tests of what runs when: routine folders, and a runner that starts no process."""

from shiftboss.model.runs import Outcome, Spend, Tally


def skill(body="Do the thing.", **keys):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in keys.items()) + f"---\n{body}\n"


def add_routine(world, name, body="Do the thing.", **keys):
    folder = world.home.root / "routines" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(skill(body, **keys))
    return folder


def succeeded(summary="Done", status="done", **spend):
    result = {"status": status, "summary": summary, "report": ""}
    tally = Tally(offset=1, heard=True, finished=True, session="s", result=result)
    return Outcome(status="succeeded", tally=tally, spend=Spend(**spend))


def failed(failure="timeout", detail="It went wrong"):
    return Outcome(
        status="failed", failure=failure, detail=detail, tally=Tally(offset=1, heard=True, session="s")
    )


class InstantRuns:
    """Takes the runner's place, so that a day of beats costs no processes. All the rest is the real fleet."""

    def __init__(self, world):
        self.world = world
        self.specs = []
        self.times = []
        # The next outcomes, then `usual` for ever.
        self.outcomes = []
        self.usual = succeeded()
        self.attach()

    def attach(self):
        self.world.fleet.runner.execute = self.execute

    def restart(self):
        self.world.restart()
        self.attach()

    def execute(self, spec, tally, progress):
        self.specs.append(spec)
        self.times.append(self.world.clock.now)
        return (self.outcomes.pop(0) if self.outcomes else self.usual).model_copy(deep=True)

    @property
    def prompts(self):
        return [spec.prompt for spec in self.specs]

    def pass_time(self, seconds, step):
        for _ in range(int(seconds // step)):
            self.world.advance(step)
