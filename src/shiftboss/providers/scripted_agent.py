"""The scripted agent's process: `scripted_agent.py HOME RUN_JSON`, with the prompt on stdin.

HOME/script.json is a list of turns. A run takes the first unused turn whose `when` occurs in its prompt.

    when      text to look for; without it, any prompt
    repeat    true: the turn is never used up
    steps     each one of {"say": text}, {"shell": command}, {"tool": name, "input": {...}}, {"emit": line}
    result    the structured result; null for none; by default, done
    fail      typed fields for a failed result, such as {"api_error": "usage_limit_reached"}
    exit      end with this status and no result
    cost      dollars; by default unknown

Each run appends what it was given to HOME/calls.jsonl. Standard library only.
"""

import fcntl
import json
import os
import sys
import time

Json = dict[str, object]


def emit(**line: object) -> None:
    print(json.dumps(line), flush=True)


def take_turn(home: str, call: Json) -> Json:
    with open(os.path.join(home, "script.json"), encoding="utf-8") as file:
        turns: list[Json] = json.load(file)
    with open(os.path.join(home, "calls.jsonl"), "a+", encoding="utf-8") as calls:
        fcntl.flock(calls, fcntl.LOCK_EX)
        calls.seek(0)
        used = set() if all(turn.get("repeat") for turn in turns) else {json.loads(c)["turn"] for c in calls}
        fitting = (
            number
            for number, turn in enumerate(turns)
            if str(turn.get("when", "")) in str(call["prompt"]) and (turn.get("repeat") or number not in used)
        )
        number = next(fitting, None)
        print(json.dumps(call | {"turn": number}), file=calls)
    return {} if number is None else turns[number]


def shell(command: str) -> tuple[str, bool]:
    import subprocess

    done = subprocess.run(["/bin/sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout.decode(errors="replace"), done.returncode != 0


def call_tool(tools: dict[str, str], name: object, arguments: object) -> tuple[str, bool]:
    from urllib.request import ProxyHandler, Request, build_opener

    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    headers = {
        "Authorization": f"Bearer {tools['token']}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    try:
        with build_opener(ProxyHandler({})).open(
            Request(tools["url"], json.dumps(body).encode(), headers)
        ) as reply:
            answer = json.load(reply)
    except OSError as error:
        return str(error), True
    if "error" in answer:
        return answer["error"]["message"], True
    return "\n".join(block["text"] for block in answer["result"]["content"]), answer["result"].get(
        "isError", False
    )


def perform(step: Json, call_id: str, tools: dict[str, str]) -> None:
    if "emit" in step:
        print(json.dumps(step["emit"]), flush=True)
    elif "say" in step:
        emit(type="assistant", message={"content": [{"type": "text", "text": step["say"]}]})
    else:
        is_shell = "shell" in step
        name = "Bash" if is_shell else f"mcp__shiftboss__{step['tool']}"
        given = {"command": step["shell"]} if is_shell else step.get("input", {})
        emit(
            type="assistant",
            message={"content": [{"type": "tool_use", "id": call_id, "name": name, "input": given}]},
        )
        output, failed = shell(str(step["shell"])) if is_shell else call_tool(tools, step["tool"], given)
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        emit(type="user", message={"content": [answer]})


def main(home: str, run_file: str) -> None:
    started_at = time.time()
    with open(run_file, encoding="utf-8") as file:
        run = json.load(file)
    tools = run.pop("tools")
    session = run["session"] or os.urandom(8).hex()
    prompt = sys.stdin.buffer.read().decode()
    turn = take_turn(
        home, run | {"prompt": prompt, "resumed": bool(run["session"]), "session": session, "at": started_at}
    )
    emit(type="system", subtype="init", session_id=session, model="scripted")
    steps = turn.get("steps")
    for number, step in enumerate(steps if isinstance(steps, list) else []):
        perform(step, f"call-{number}", tools)
    if "exit" in turn:
        sys.exit(int(str(turn["exit"])))
    ending: Json = {"is_error": False}
    if "cost" in turn:
        usage = {"costUSD": turn["cost"], "inputTokens": 1000, "outputTokens": 100}
        ending["model_usage_since_last_result"] = {"scripted": usage}
    if isinstance(failure := turn.get("fail"), dict):
        ending |= {"is_error": True, "result": "A scripted failure", **failure}
    else:
        ending["structured_output"] = turn.get(
            "result", {"status": "done", "summary": "Scripted work.", "report": ""}
        )
    emit(type="result", **ending)


if __name__ == "__main__":
    main(*sys.argv[1:])
