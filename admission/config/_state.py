"""The folder `.admission/`, and which of the stores in it belongs to the environment that has no name of its own."""

from collections.abc import Callable, Collection
from pathlib import Path

from admission.config._settings import STATE_FOLDER, name_of_folder

_RECORD = "own-store"


def own_stores(folder: Path, named: Callable[[], Collection[str]]) -> list[str]:
    """The name of that store, which the folder may no longer have, or all that it could be.

    The stores of the environments that are `named` are not among them.
    """
    state, name = folder / STATE_FOLDER, name_of_folder(folder.resolve().name)
    found = {path.stem for path in state.glob("*.db")}
    recorded = [name_of_folder(path.read_text(errors="replace")) for path in state.glob(_RECORD)]
    known = [each for each in (*recorded, name) if each in found] or recorded
    return known[:1] or (sorted(found.difference(named())) if found else []) or [name]


def make_state_folder(folder: Path, own: list[str]) -> Path:
    """It holds secrets, so only its owner may enter it, and git ignores it."""
    state = folder / STATE_FOLDER
    state.mkdir(mode=0o700, exist_ok=True)
    for name, text in {".gitignore": "*", **({_RECORD: own[0]} if len(own) == 1 else {})}.items():
        if not (state / name).exists():
            (state / name).write_text(f"{text}\n")
    return state
