"""Leave a pull request to people, or take it up again."""

from shiftboss.config.project import Project
from shiftboss.delivery.forge.access import repo_of
from shiftboss.delivery.forge.pulls import is_busy, name_of, tell
from shiftboss.delivery.forge.watch import look_again
from shiftboss.delivery.proposals import supersede
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, repository_of
from shiftboss.fleet.threads import send_back
from shiftboss.model.errors import InvalidInput
from shiftboss.store.database import Row
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads, wakes


def disown(fleet: Fleet, project: Project, number: int) -> Row:
    """No repair, no merge and no agent's write from now on. Saying it again is harmless."""
    repo = repo_of(fleet, project)
    about = {"project": project.name, "repository": repo.name, "number": number}
    with fleet.store.read() as tx:
        known = tx.find(pulls, **about)
    seen = {} if known else repo.pull(number)
    if (known.state if known else seen["state"]) != "open":
        raise InvalidInput(f"{repo.name}#{number} is no longer open.")
    with fleet.store.write() as tx:
        pull = tx.find(pulls, **about) or tx.insert(
            pulls,
            **about,
            url=seen["html_url"],
            title=seen["title"],
            branch=seen["head"]["ref"],
            head=seen["head"]["sha"],
            pushed_at=tx.now,
        )
        if not pull.disowned:
            tx.update(pulls, pull.id, disowned=True)
            tell(tx, pull, "disowned", "Disowned")
            if pull.thread_id:
                supersede(tx, pull.thread_id)
                tx.change(wakes.delete().where(wakes.c.thread_id == pull.thread_id))
        return tx.get(pulls, pull.id)


def reclaim(fleet: Fleet, project: Project, number: int) -> Row:
    """With fresh repairs. Commits that others pushed go to the thread, so that they pass a gate too."""
    with fleet.store.read() as tx:
        pull = tx.find(pulls, project=project.name, repository=repo_of(fleet, project).name, number=number)
        given_up = (
            pull and (pull.ci == "red" or pull.hindrance in ("conflict", "behind")) and not is_busy(tx, pull)
        )
    if not pull or pull.state != "open" or not (pull.disowned or pull.foreign_head or given_up):
        raise InvalidInput(f"#{number} of {project.name} is not left to you, so there is nothing to reclaim.")
    if pull.foreign_head:
        repository = repository_of(fleet, project)
        repository.fetch("origin", f"+refs/heads/{pull.branch}:refs/shiftboss/origin/{pull.branch}")
        mirror_of(fleet, project.name).take(repository.path, pull.foreign_head)
    with fleet.store.write() as tx:
        if pull.thread_id and tx.get(threads, pull.thread_id).state not in ("active", "stuck"):
            raise InvalidInput(f"The thread of {name_of(pull)} has ended, so no agent can take it up.")
        tx.update(pulls, pull.id, disowned=False, sent_back={}, ci="pending", hindrance=None)
        if pull.foreign_head:
            tx.update(pulls, pull.id, head=pull.foreign_head, foreign_head=None)
            note = (
                f"Someone else pushed to your pull request {name_of(pull)}. Run `git merge {pull.foreign_head}` "
                "(your checkout has that commit), keep their work, and see that the result still does the job."
            )
            send_back(tx, pull.thread_id, "reclaimed", "daemon", note)
        tell(tx, pull, "reclaimed", "Reclaimed")
        reclaimed = tx.get(pulls, pull.id)
        if not pull.thread_id:
            tx.change(pulls.delete().where(pulls.c.id == pull.id))
    look_again(fleet, pull)
    return reclaimed
