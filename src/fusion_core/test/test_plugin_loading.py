import pytest

from fusion_core import Parameter, Plugin, UserError, every, on
from fusion_core.engine.loading.choice import choose_plugins, entry_for, make_spec
from fusion_core.plugin.spec import PluginSpec


def find_plugin(wanted):
    spec = make_spec(*entry_for(wanted))
    return spec.name, spec.cls


class Tunable(Plugin):
    limit = Parameter(25, unit="m/s", minimum=0, maximum=40)
    count = Parameter(3)
    enabled = Parameter(True)
    gains = Parameter((1.0, 2.0))


def test_parameters_take_defaults_and_units():
    spec = PluginSpec("p", Tunable, {"limit": "90 km/h", "gains": [3.0]})
    assert spec.parameters == {
        "limit": pytest.approx(25),
        "count": 3,
        "enabled": True,
        "gains": (3,),
    }
    assert PluginSpec("p", Tunable, {"limit": 22.5}).parameters["limit"] == 22.5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"limt": 1}, "Did you mean 'limit'"),
        ({"limit": 41}, "at most 40 m/s"),
        ({"limit": -1}, "at least 0 m/s"),
        ({"limit": float("nan")}, "NaN"),
        ({"limit": "3 kg"}, "cannot be converted"),
        ({"limit": True}, "a number"),
        ({"count": 2.5}, "a whole number"),
        ({"enabled": "no"}, "true or false"),
    ],
)
def test_wrong_parameter_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        PluginSpec("p", Tunable, given)


def test_class_of_which_a_part_would_never_run_is_refused():
    class Both(Plugin):
        def run(self): ...
        @every(1)
        def check(self): ...

    class Asynchronous(Plugin):
        @on("wheels")
        async def check(self, report): ...

    with pytest.raises(UserError, match="choose one style"):
        PluginSpec("p", Both)
    with pytest.raises(UserError, match="no async"):
        PluginSpec("p", Asynchronous)


def test_decorator_without_its_argument_says_so():
    with pytest.raises(ValueError, match=r"@every\(0.05\)"):
        every(lambda self: None)
    with pytest.raises(TypeError, match="name of a sensor"):
        on(lambda self, report: None)


HEAD = "from fusion_core import Plugin\n"
ALL = "from fusion_core import *\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (HEAD + "class A(Plugin)\n", r"mine.py, line 2: SyntaxError"),
        (HEAD + "\nimport not_there\n", r"mine.py, line 3: ModuleNotFoundError"),
        (HEAD + "raise SystemExit\n", r"mine.py, line 2: SystemExit"),
        (HEAD, "defines no subclass"),
        (ALL + "class A:\n @every(1)\n def f(self): ...", r"Write 'class A\(Plugin\):'"),
        (ALL + "class A(Plugin):\n @every(1)\n def f(): ...", r"A.f must take \(self\)"),
        (ALL + "class A(Plugin):\n @on('a')\n def f(self): ...", r"take \(self, report\)"),
        (HEAD + "class A(Plugin): ...\nclass B(Plugin): ...\n", "several plugins: A, B"),
    ],
)
def test_broken_file_is_named_with_its_line(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(UserError, match=message):
        find_plugin(str(tmp_path / "mine.py"))


def test_file_may_import_its_neighbour_and_share_a_modules_name(tmp_path):
    (tmp_path / "a_neighbour.py").write_text("GAIN = 4")
    source = (
        HEAD + "import json, a_neighbour\nclass A(Plugin): ...\nclass B(A): n = a_neighbour.GAIN"
    )
    (tmp_path / "json.py").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    name, cls = find_plugin(f"{tmp_path}/json.py:B")
    assert (name, cls.n) == ("B", 4)


def test_missing_plugin_is_named(profile_of):
    with pytest.raises(
        UserError, match=r"line 2: plugins.nowhere: No plugin 'nowhere' is installed"
    ):
        choose_plugins(profile_of("plugins:\n  nowhere: {}"))
    with pytest.raises(UserError, match=r"line 2: plugins.p: There is no plugin file .*gone.py"):
        choose_plugins(profile_of("plugins:\n  p: {file: gone.py}"))


def test_plugin_adds_and_only_replaces(profile_of, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(HEAD + "class P(Plugin): ...")
    profile, a, b = (
        profile_of("plugins: {first: {file: a.py}}"),
        *(f"{tmp_path}/{n}.py" for n in "ab"),
    )

    def names(**options):
        return [spec.name for spec in choose_plugins(profile, **options)]

    assert names(added=[b]) == ["first", "b"]
    assert names(only=[b]) == ["b"]
    assert names(added=[a]) == names(only=["first"]) == ["first"]


def test_plugins_in_two_folders_each_get_their_own_neighbour(tmp_path):
    for gain in "12":
        (tmp_path / gain).mkdir()
        (tmp_path / gain / "tuning.py").write_text(f"GAIN = {gain}")
        (tmp_path / gain / "p.py").write_text(
            HEAD + "from tuning import *\nclass P(Plugin): n = GAIN"
        )
    assert [find_plugin(f"{tmp_path}/{gain}/p.py")[1].n for gain in "121"] == [1, 2, 1]


def test_profile_and_command_line_set_a_named_files_parameters(profile_of, tmp_path):
    (tmp_path / "a.py").write_text(
        ALL + "class P(Plugin): n = Parameter(1); v = Parameter(1, unit='m')"
    )
    profile, added = profile_of("plugins: {a: {parameters: {n: 2}}}"), [f"{tmp_path}/a.py"]
    (spec,) = choose_plugins(profile, added, settings=["a.v=30 cm"])
    assert spec.parameters == {"n": 2, "v": pytest.approx(0.3)}
    for setting, message in (
        ("a.v", "write it like"),
        ("b.v=1", "no plugin 'b'"),
        ("a.n=x", "whole"),
    ):
        with pytest.raises(UserError, match=message):
            choose_plugins(profile, added, settings=[setting])
