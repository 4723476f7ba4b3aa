"""What the rules add to a change, as JSON."""

from __future__ import annotations

from standfast.engine.plan.json_values import Document, without_empty
from standfast.engine.plan.model import Action, Change, Note, Postponed
from standfast.language.values.paths import path_text
from standfast.state.model import Doubt


def rules_json(change: Change) -> Document:
    gate = change.gate
    return {
        "allowed_actions": sorted(action.value for action in change.allowed),
        **without_empty(
            gate=gate
            and {
                "paths": [path_text(path) for path in gate.paths],
                "triggers": [str(trigger) for trigger in gate.triggers],
                "otherwise": gate.otherwise.value,
            },
            notes=[note_json(note) for note in change.notes],
            forgets_old=change.forgets_old or None,
            left_list=change.evicted or None,
            delete_postponed=change.delete_postponed or None,
            later_round=(change.later_round and change.action is not Action.NOOP) or None,
            restored_with=[str(parent) for parent in change.restored_with],
        ),
    }


def postponed_json(entry: Postponed) -> Document:
    objects = [str(address) for address in entry.objects]
    return {"waits_for": list(entry.waits_for), "provisional": entry.provisional, "objects": objects}


def note_json(note: Note) -> Document:
    return without_empty(kind=note.kind, text=note.text, path=path_text(note.path), advice=note.advice)


def doubt_json(doubt: Doubt) -> Document:
    return {"address": str(doubt.address), "began": doubt.began}
