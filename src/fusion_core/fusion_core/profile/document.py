"""Reads a profile's YAML, merges in those that it extends, and remembers each key's line."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from fusion_core.errors import UserError, choices
from fusion_core.installation import data_folder
from fusion_core.profile.fields import Text, existing_file

Key = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

MAX_PROFILE_BYTES = 2**20
# YAML's aliases can make a few lines stand for a tree of any size.
_MAX_KEYS = 100_000
_MAX_DEPTH = 20
_SECTIONS_OF_NAMES = ("adapters", "sensors", "plugins", "actuators", "results", "traffic")


def bundled_profiles() -> dict[str, Path]:
    """Gives the files of the profiles that are installed with the package, by name."""
    return {path.stem: path for path in sorted(data_folder("vehicles").glob("*.yaml"))}


def find_profile(name: str) -> Path:
    """Finds a profile's file, given its path or a bundled profile's name. Raises UserError."""
    bundled = bundled_profiles()
    if name in bundled:
        return bundled[name]
    try:
        return existing_file(name)
    except ValueError as error:
        raise UserError(
            f"No vehicle profile '{name}': {error}. Give a file, or the name of a bundled "
            f"profile. {choices(name, bundled)}"
        ) from None


class Document:
    """Holds the merged data of a profile, and words errors with the file and line of a key.

    It also serves other files that extend each other, such as scenarios, given their `noun` and how
    to `find` one. With `data`, nothing is read, and `path` only says where that came from.
    """

    def __init__(
        self,
        path: Path,
        noun: str = "profile",
        find: Callable[[str], Path] = find_profile,
        data: dict[str, Any] | None = None,
    ) -> None:
        # Absolute, since a plugin may change the working folder.
        self.path = path.absolute()
        self._noun = noun
        self._find = find
        self._locations: dict[Key, str] = {}
        self.data = self._read(path, ()) if data is None else data

    def error(self, key: Key, problem: str) -> UserError:
        """Makes a UserError that names the file, the line and the key of a problem."""
        known = next((key[:n] for n in range(len(key), 0, -1) if key[:n] in self._locations), None)
        location = self._locations[known] if known else str(self.path)
        return UserError(f"{location}: {'.'.join(map(str, key))}{': ' if key else ''}{problem}")

    def validate(
        self, model: type[Model], data: Any, at: Key = (), beside: type[BaseModel] | None = None
    ) -> Model:
        """Checks the data at the key `at` against a pydantic model. Raises UserError.

        `beside` is a model that has taken its own keys from the same mapping.
        """
        try:
            return model.model_validate(data)
        except ValidationError as failure:
            # A mistyped key also makes the right one missing; the typo is the cause.
            errors = sorted(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
            location, kind, problem = errors[0]["loc"], errors[0]["type"], errors[0]["msg"]
            if kind == "extra_forbidden":
                keys = _keys(model, location[:-1]) + (_keys(beside, ()) if not location[1:] else [])
                problem = f"unknown key. {choices(str(location[-1]), keys)}"
            elif kind in ("model_type", "dict_type"):
                problem = "should be keys and values, like {key: value}, with a space after ':'"
            raise self.error(at + location, problem.removeprefix("Value error, ")) from None

    def _read(self, path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
        if path.resolve() in extended_by:
            raise UserError(
                f"{path}: extends itself. Give the {self._noun} that it builds on instead."
            )
        tree = _parse(path, self._noun)
        locations: dict[Key, str] = {}
        data = _plain(tree, (), path, locations)
        parent = data.pop("extends", None)
        base: dict[str, Any] = {}
        if parent is not None:
            try:
                parent_path = self._find(parent if isinstance(parent, str) else str(parent))
            except UserError as error:
                raise UserError(f"{locations[('extends',)]}: extends: {error}") from None
            base = self._read(parent_path, (*extended_by, path.resolve()))
        self._locations.update(locations)
        for section in _SECTIONS_OF_NAMES:
            entries, inherited = data.get(section), base.get(section, {})
            for name in entries if isinstance(entries, dict) else ():
                if data[section][name] is False and name not in inherited:
                    raise self.error(
                        (section, name), f"is not inherited. {choices(name, inherited)}"
                    )
        return _merge(base, data, ())


def _parse(path: Path, noun: str) -> Mapping[Any, Any]:
    try:
        if path.stat().st_size > MAX_PROFILE_BYTES:
            raise UserError(f"{path}: a {noun} may have {MAX_PROFILE_BYTES >> 20} MiB at most.")
        tree = YAML().load(path.read_bytes())
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        location = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise UserError(
            f"{location}: {problem}. A {noun} is YAML in UTF-8, indented with spaces."
        ) from None
    if not isinstance(tree, Mapping):
        example = ", and starts with 'extends: truck'" if noun == "profile" else ""
        raise UserError(f"{path}: a {noun} is keys and values{example}.")
    return tree


def _plain(node: Any, key: Key, path: Path, locations: dict[Key, str]) -> Any:
    if len(key) > _MAX_DEPTH or len(locations) > _MAX_KEYS:
        raise UserError(f"{path}: has over {_MAX_KEYS} keys, or nests over {_MAX_DEPTH} deep.")
    if isinstance(node, str):
        text = Text(node)
        text.folder = path.parent
        return text
    if not isinstance(node, dict | list):
        return bool(node) if isinstance(node, ScalarBoolean) else node
    lines = getattr(getattr(node, "lc", None), "data", None) or {}
    children = {}
    for name, child in node.items() if isinstance(node, dict) else enumerate(node):
        part = str(name) if isinstance(node, dict) else name
        line = f", line {lines[name][0] + 1}" if name in lines else ""
        below = (*key, part)
        locations[below] = f"{path}{line}"
        children[part] = _plain(child, below, path, locations)
    return children if isinstance(node, dict) else list(children.values())


def _merge(base: dict[str, Any], changes: dict[str, Any], at: Key) -> dict[str, Any]:
    """Lays `changes` over `base`. Mappings merge key by key, and anything else is replaced."""
    merged = dict(base)
    is_named_entry = len(at) == 1 and at[0] in _SECTIONS_OF_NAMES
    for name, change in changes.items():
        inherited = merged.get(name)
        if change is False and is_named_entry:
            merged.pop(name, None)
        elif change is None and (is_named_entry or not at):
            merged.setdefault(name, {})
        elif isinstance(change, dict):
            inherits = isinstance(inherited, dict) and not _is_replaced_whole((*at, name))
            merged[name] = _merge(merged[name] if inherits else {}, change, (*at, name))
        else:
            merged[name] = change
    return merged


def _is_replaced_whole(key: Key) -> bool:
    """Tells whether a mapping is a definition or a table, which merging would falsify."""
    is_definition = len(key) == 4 and key[2] in ("keys", "limits", "signals", "fields")
    return is_definition or (len(key) == 3 and key[2] == "torque_map")


def _keys(annotation: Any, location: Key) -> list[str]:
    """The keys that may stand at `location` below a model."""
    if isinstance(annotation, type) and hasattr(annotation, "model_fields"):
        fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
        if not location:
            return list(fields)
        field = fields.get(location[0])
        return _keys(field.annotation, location[1:]) if field else []
    is_collection = getattr(annotation, "__origin__", None) in (dict, list)
    rest = location[1:] if is_collection else location
    return [key for inner in get_args(annotation) for key in _keys(inner, rest)]
