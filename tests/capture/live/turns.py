import importlib

from tests.support.captures import opened
from tests.support.scripted import Claude


def stand_in(name):
    if name == "claude":
        return Claude
    return importlib.import_module(f"tests.support.scripted_{name}").StandIn


def turn(agent, *words):
    agent.turn(*words).person.settle()
    return agent


def turns(trace):
    return trace["metadata"]["provenance"]["session"]["turns"]


def segments(front):
    return [opened(upload[3]).is_segment for upload in front.requests if upload[0] == "PUT"]
