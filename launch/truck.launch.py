"""Starts the core, the plugin containers and the bridge. By default it plays the bundled run."""

import json
import math
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction

from fusion_core.adapters.simulator import SIMULATED_PROFILE, make_simulator
from fusion_core.bags.notes import profile_to_run
from fusion_core.data.topics import NAMESPACE, plugin_node_name
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.plugin.typos import nearest
from fusion_core.profile.carried import left_out
from fusion_core.profile.profile import Profile
from fusion_core.ros.environment import NODE_ENVIRONMENT, SETTINGS
from fusion_core.ros.launch_lock import new_state_folder
from fusion_core.ros.launch_scope import Scope, uses_sim_time
from fusion_core.ros.supervision import Supervisor, end_launch

# isort: split
# ROS 2's Python finds our libraries only once fusion_core is imported.
from ruamel.yaml import YAML

# Holds Ctrl-C back until the node has its handler, which then unblocks it.
_PREFIX = "env --block-signal=INT" if sys.platform == "linux" else ""
_PARTS = ("core", "container", "bridge")
# File systems allow a name 255 bytes.
_MAX_NAME = 60


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "vehicle",
                default_value="",
                description="A vehicle profile's file, or a bundled profile's name. By default "
                "the one that the bag carries, 'simulated' for a scenario, and else 'truck'.",
            ),
            DeclareLaunchArgument(
                "bag",
                default_value=str(_bundled_run()),
                description="A recording to play, or several joined by commas. With 'none' the "
                "bridge listens, for live input or a separate `ros2 bag play`.",
            ),
            DeclareLaunchArgument(
                "rate", default_value="1.0", description="Play this many times faster."
            ),
            DeclareLaunchArgument(
                "loop", default_value="false", description="Play again and again."
            ),
            DeclareLaunchArgument(
                "use_sim_time",
                default_value="auto",
                description="Follow /clock. 'auto' does so when the bridge plays a recording.",
            ),
            DeclareLaunchArgument(
                "network",
                default_value="localhost",
                choices=["localhost", "subnet"],
                description="How far ROS 2's discovery reaches.",
            ),
            DeclareLaunchArgument(
                "nodes",
                default_value=",".join(_PARTS),
                description="Those that run on this machine. The others need network:=subnet.",
            ),
            DeclareLaunchArgument(
                "namespace",
                default_value="",
                description="Puts this truck's nodes, topics and frames apart from another's.",
            ),
            DeclareLaunchArgument(
                "params_file",
                default_value="",
                description="A ROS 2 parameter file, with a node for each plugin that it sets.",
            ),
            DeclareLaunchArgument(
                "armed",
                default_value="false",
                description="Let commands reach the truck. Needs bag:=none and real time.",
            ),
            DeclareLaunchArgument(
                "plugin_dir",
                default_value="",
                description="A folder whose plugins run too, and are reloaded as it changes.",
            ),
            DeclareLaunchArgument(
                "record", default_value="", description="A new folder for a ROS 2 bag of the run."
            ),
            DeclareLaunchArgument(
                "scenario",
                default_value="",
                description="Drive the simulated truck through this, in place of playing a bag. "
                "Of an OpenSCENARIO distribution, name one permutation: FILE.xosc#3.",
            ),
            DeclareLaunchArgument(
                "seed", default_value="1", description="For a scenario's noise and ranges."
            ),
            DeclareLaunchArgument(
                "viewer",
                default_value="true",
                description="Offer tf, markers and other standard topics.",
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="Open rviz."),
            DeclareLaunchArgument("rqt", default_value="false", description="Open rqt."),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Any]:
    given: dict[str, str] = context.launch_configurations
    scenario = given["scenario"]
    if scenario and given["bag"] not in (str(_bundled_run()), "none"):
        raise ValueError("Give a scenario or a bag, not both.")
    recordings = [] if scenario else _recordings(given["bag"])
    is_played = bool(recordings or scenario)
    is_auto = given["use_sim_time"] == "auto"
    use_sim_time = is_played or uses_sim_time(given) if is_auto else _flag(given, "use_sim_time")
    if is_played and not use_sim_time:
        raise ValueError("A recording plays on its own clock. Drop use_sim_time, or add bag:=none.")
    armed = _flag(given, "armed")
    if armed and use_sim_time:
        raise ValueError("A recording or simulated time cannot be armed. Arm only with bag:=none.")
    here = {name.strip() for name in given["nodes"].split(",")}
    if not here <= set(_PARTS):
        raise ValueError(f"nodes takes any of {','.join(_PARTS)}, not '{given['nodes']}'.")
    _check_installation(here, scenario)
    scope = Scope.of(given, has_own_clock=is_played)
    state_folder = new_state_folder()
    plugin_dir = _folder(given["plugin_dir"])
    vehicle = given["vehicle"] or (SIMULATED_PROFILE if scenario else "")
    files = Folder(Path(plugin_dir), must_exist=False).plugin_files() if plugin_dir else []
    profile = profile_to_run(list(map(Path, recordings)), vehicle, files)
    if scenario:
        _check_scenario(scenario, profile, plugin_dir)
    is_carried = profile.description is not None
    vehicle = _written(profile, state_folder) if is_carried else vehicle or profile.name
    common = {
        "armed": armed,
        "vehicle": vehicle,
        "scenario": scenario,
        "use_sim_time": use_sim_time,
        "state_folder": str(state_folder),
        "launch": state_folder.name if "core" in here else "",
        "recordings": recordings,
        "is_recorded": bool(given["record"]),
    }

    def supervised(program: str, name: str, *, is_vital: bool, **own: Any) -> Any:
        make = partial(_node, scope, "fusion_core", program, name, given["network"], common | own)
        keeps_data = program == "recorder" or (program == "core" and profile.store.type != "memory")
        return Supervisor(
            name, make, state_folder, is_vital=is_vital, keeps_data=keeps_data
        ).start()

    playing: dict[str, Any] = {"rate": _rate(given["rate"]), "loop": _flag(given, "loop")}
    if not given["seed"].isdecimal():
        raise ValueError(f"seed must be a whole number, not '{given['seed']}'.")
    playing["seed"] = int(given["seed"])
    isolated, record = _isolated(profile), _folder(given["record"])
    playing["extra_listeners"] = [
        f"/fusion/{name}" for name in (*isolated, *(["recorder"] if record else []))
    ]
    actions: list[Any] = _slips(given)
    plugins = [plugin_node_name(each) for each in (*profile.plugins, *(f.stem for f in files))]
    remarks = *left_out(profile, "plugin_dir:="), *scope.name_plugins(plugins, state_folder)
    actions += [LogInfo(msg=f"WARNING: {each}") for each in remarks]
    if "core" in here:
        actions.append(supervised("core", "core", is_vital=True))
    for name, plugin in {"container": "", **isolated}.items() if "container" in here else ():
        own = {"plugin": plugin, "plugin_dir": plugin_dir}
        actions.append(supervised("container", name, is_vital=not plugin, **own))
    if record:
        recording = {"record": record, "is_vehicle_carried": is_carried}
        actions.append(supervised("recorder", "recorder", is_vital=False, **recording))
    if "core" in here and _flag(given, "viewer"):
        actions.append(supervised("viewer", "viewer", is_vital=False))
    actions += _windows(given, scope, state_folder, use_sim_time)
    if "bridge" in here:
        network = given["network"]
        actions.append(
            _node(scope, "rtmaps_bridge", "bridge", "bridge", network, common, playing, end_launch)
        )
    return actions


def _node(
    scope: Scope,
    package: str,
    program: str,
    name: str,
    network: str,
    settings: dict[str, Any],
    more: dict[str, Any],
    on_exit: Any,
) -> Any:
    given = {key: value for key, value in (settings | more).items() if value not in ("", [])}
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": network.upper(), SETTINGS: json.dumps(given)}
    return scope.node(
        NAMESPACE,
        package=package,
        executable=f"fusion_{program}_node",
        name=name,
        exec_name=name,
        output="screen",
        prefix=_PREFIX or None,
        on_exit=on_exit,
        additional_env=environment | NODE_ENVIRONMENT,
    )


def _windows(given: dict[str, str], scope: Scope, folder: Path, use_sim_time: bool) -> list[Any]:
    """Closing one leaves the system running."""
    programs = {
        "rviz": ("rviz2", ("rviz2", "rviz2"), "-d", "truck.rviz"),
        "rqt": (
            "rqt_gui",
            ("fusion_core", "fusion_rqt_window"),
            "--perspective-file",
            "truck.perspective",
        ),
    }
    windows = []
    for name, (needed, (package, executable), option, set_up) in programs.items():
        if not _flag(given, name):
            continue
        if needed not in get_packages_with_prefixes():
            raise ValueError(
                f"{name}:=true needs the ROS 2 package {needed}, which is not installed."
            )
        windows.append(
            scope.node(
                package=package,
                executable=executable,
                arguments=[option, str(scope.placed(Path(__file__).with_name(set_up), folder))],
                parameters=[{"use_sim_time": use_sim_time}],
                additional_env={"ROS_AUTOMATIC_DISCOVERY_RANGE": given["network"].upper()},
            )
        )
    return windows


def _check_installation(here: set[str], scenario: str) -> None:
    """Launch finds out that a package is missing only when it has started the nodes before it."""
    needed = {"fusion_msgs", "rtmaps_bridge", "diagnostic_msgs", "rosgraph_msgs"}
    needed |= {"fusion_plugins"} if "container" in here else set()
    needed |= {"fusion_sim"} if scenario else set()
    if missing := sorted(needed - get_packages_with_prefixes().keys()):
        raise ValueError(
            f"The launch needs {' and '.join(missing)}. Build or install that, and source it."
        )


def _check_scenario(scenario: str, profile: Profile, plugin_dir: str) -> None:
    """Refuses one that cannot run, before any node has started."""
    folder = plugin_dir if Path(plugin_dir).is_dir() and plugin_dir else None
    plugins, _ = PluginChoice.of(None, None, folder).entries(profile)
    make_simulator(profile).one_drive(scenario, 1).check_needs(plugins)


def _bundled_run() -> Path:
    return Path(get_package_share_directory("fusion_core")) / "bags" / "test_track"


def _written(profile: Profile, state_folder: Path) -> str:
    """A bag's profile as a file that the nodes can load."""
    file = state_folder / "vehicle" / (re.sub(r"[^\w-]", "_", profile.name)[:_MAX_NAME] + ".yaml")
    file.parent.mkdir()
    # JSON makes plain text of paths, and keeps the order of the keys.
    YAML().dump(json.loads(json.dumps(profile.document.data, default=str)), file)
    return str(file)


def _isolated(profile: Profile) -> dict[str, str]:
    """Each isolated plugin, by its container's name."""
    containers: dict[str, str] = {}
    for plugin, entry in profile.plugins.items():
        name = f"container_{plugin_node_name(plugin)}"
        if entry.isolated and containers.setdefault(name, plugin) != plugin:
            raise ValueError(f"To ROS 2, '{containers[name]}' and '{plugin}' are the same name.")
    return containers


def _slips(given: dict[str, str]) -> list[LogInfo]:
    """Launch ignores an argument that nobody has declared."""
    declared = [each.name for each in generate_launch_description().get_launch_arguments()]
    return [
        LogInfo(msg=f"WARNING: there is no argument '{name}'. Did you mean '{meant}'?")
        for name in given
        if name not in declared
        and not name.startswith("ros_")
        and (meant := nearest(name, declared))
    ]


def _folder(name: str) -> str:
    return name and str(Path(name).expanduser().absolute())


def _recordings(bag: str) -> list[str]:
    if bag.lower() == "none":
        return []
    names = [bag] if Path(bag).exists() else bag.split(",")
    paths = [Path(name.strip()).expanduser().absolute() for name in names]
    for path in paths:
        # A name may end in a shift of its clock, such as @-2h.
        if not path.exists() and not path.with_name(path.name.rpartition("@")[0] or "@").exists():
            raise ValueError(f"There is no recording at {path}. To listen instead, give bag:=none.")
    return [str(path) for path in paths]


def _flag(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} must be true or false, not '{given[name]}'.")
    return given[name].lower() in ("true", "1")


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise ValueError(f"rate must be a number above zero, not '{text}'.")
    return rate
