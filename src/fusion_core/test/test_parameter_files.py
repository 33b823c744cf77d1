import pytest

from fusion_core.ros.parameter_files import by_full_names

OURS = {"/t/fusion/braking": {"ros__parameters": {"limit": 5.0}}}


def read(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    return by_full_names(tmp_path / "p.yaml", "/t", ["braking"])


@pytest.mark.parametrize(
    "text",
    [
        "braking: {ros__parameters: {limit: 5.0}}",
        "/fusion/braking: {ros__parameters: {limit: 5.0}}",
        "t: {fusion: {braking: {ros__parameters: {limit: 5.0}}}}",
        "/**/container: {ros__parameters: {braking: {limit: 5.0}}}",
        "/**: {ros__parameters: {braking.limit: 5.0, other: 1}}",
    ],
)
def test_each_way_to_name_a_plugin_reaches_it(tmp_path, text):
    assert read(tmp_path, text) == (OURS, [])


@pytest.mark.parametrize("key", ["/other/fusion/braking", "/**/braking", "ekf_node"])
def test_what_is_another_trucks_or_for_ros_to_match_is_left(tmp_path, key):
    assert read(tmp_path, f"{key}: {{ros__parameters: {{limit: 5.0}}}}") == ({}, [])


@pytest.mark.parametrize(
    ("key", "slip"), [("/**/brakeing", "Did you mean 'braking'"), ("container", "Name its plugin")]
)
def test_value_that_would_reach_no_plugin_is_a_slip(tmp_path, key, slip):
    assert slip in read(tmp_path, f"{key}: {{ros__parameters: {{limit: 5.0}}}}")[1][0]
