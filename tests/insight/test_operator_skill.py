import pytest
import yaml

from shiftboss.insight.operator_skill import examine_skills, folder_of, sealed
from shiftboss.model.errors import InvalidInput


def states(world):
    return [finding.detail.partition(":")[0] for finding in examine_skills(world.fleet)]


def test_the_skill_is_explicit_only_for_both_clis(world):
    assert states(world) == ["missing", "missing"]
    world.call("skill.install", target="all")

    front = yaml.safe_load((world.user / ".claude/skills/shiftboss/SKILL.md").read_text().split("---")[1])
    policy = yaml.safe_load((world.user / ".agents/skills/shiftboss/agents/openai.yaml").read_text())
    assert (front["name"], front["disable-model-invocation"]) == ("shiftboss", True)
    assert policy == {"policy": {"allow_implicit_invocation": False}}
    assert states(world) == ["current", "current"]


def test_a_stale_skill_is_replaced_and_a_modified_one_only_by_force(world):
    world.call("skill.install", target="all")
    claude, codex = (folder_of(target) / "SKILL.md" for target in ("claude", "codex"))
    claude.write_text(sealed("An older version's text"))
    codex.write_text(edited := codex.read_text().replace("three times", "ten times"))
    assert states(world) == ["stale", "modified"]

    world.call("skill.install", target="claude")
    with pytest.raises(InvalidInput, match="--force"):
        world.call("skill.install", target="codex")
    assert (states(world), codex.read_text()) == (["current", "modified"], edited)

    world.call("skill.install", target="codex", force=True)
    codex.write_bytes(codex.read_bytes().replace(b"\n", b"\r\n"))
    assert states(world) == ["current", "current"]
