from pathlib import Path

import pytest

from tests.test_files.manifests import judge, linking, manifest, names, only, save


def test_a_folder_is_read_recursively_in_any_letter_case_without_hidden_entries():
    for file in ("a.yaml", "b.YML", "deep/er/c.Yaml", "e.yaml/d.yml"):
        save(f"app/{file}", manifest(name=Path(file).stem))
    for file in (".a.yaml", ".git/a.yaml", "README.md", "a.yaml~", "a.yaml.bak"):
        save(f"app/{file}", "[")
    save("app/f.Json", '{"apiVersion": "funcd.io/v1alpha1", "kind": "Function", "metadata": {"name": "f"}}')
    assert names(judge("app")) == ["a", "b", "c", "d", "f"]


@pytest.mark.parametrize("file", [".hidden.yaml", "manifest.txt", "./-"])
def test_a_file_that_is_named_is_read_whatever_it_is_called(file):
    assert names(judge(save(file, manifest()))) == ["a"]


def test_links_are_followed_and_each_file_is_read_once():
    save("app/a.yaml", linking("b", "a"))
    save("elsewhere/b.yaml", manifest(name="b"))
    for link, target in {"more": "../elsewhere", "loop": ".", "z.yaml": "a.yaml"}.items():
        Path("app", link).symlink_to(target)
    assert names(judge("app", "app/a.yaml", "./app")) == ["a", "b"]


def test_a_mounted_config_map_is_read_once_under_its_visible_name():
    save("mount/..2030_01_31/a.yaml", linking("nobody"))
    Path("mount/..data").symlink_to("..2030_01_31")
    Path("mount/a.yaml").symlink_to("..data/a.yaml")
    assert only(judge("mount")).file == "mount/a.yaml"


@pytest.mark.parametrize("path", ["nothing.yaml", "", "app"])
def test_a_missing_path_or_a_dangling_link_is_never_skipped(path):
    save("app/a.yaml", manifest())
    Path("app/b.yaml").symlink_to("gone")
    save("a.yaml", manifest())
    with pytest.raises(FileNotFoundError) as caught:
        judge(path)
    assert caught.value.filename == ("app/b.yaml" if path == "app" else path)


def test_a_folder_needs_a_document_but_not_in_every_file():
    save("app/empty.json", "\n")
    assert only(judge("app")).code == "no-documents"
    save("app/a.yaml", manifest())
    assert names(judge("app")) == ["a"]


def test_an_object_defined_twice_gives_both_places():
    report = judge(save("a.yaml", manifest()), save("b.yaml", "\n" + manifest(name="a, namespace: default")))
    assert "at a.yaml:1:1 and again at b.yaml:2:1" in only(report).message
