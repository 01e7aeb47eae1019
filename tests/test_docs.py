"""The examples in README.md and docs/ are true. A new page is picked up by itself. The tutorial has its own test.

Examples run in a temporary folder that holds a copy of docs/examples, so paths read as from the top of a clone.

- The `python` blocks of a page run in order, as one module, and then so do its `test_*` functions. They pass
  mypy --strict, as do the Python files in docs/examples. Line numbers in a failure are those of the page.
- A block with a title, as in ```yaml title="zones.yaml", is a file. It is saved before the blocks below it run, and a
  later block can replace it. Python files pass mypy too. Code hosts hide the title, so name the file in the text.
- A comment `# raises Class: message` says that the unindented one-line statement above it raises just that.
- In a `console` block, each command is `$ admission ...` or `$ pytest ...` on one line, and the lines below it are its
  output, stdout and stderr together. No shell runs it, but it may end in `> FILE`, and `$ echo $?` shows its exit
  status. The commands of a page share one folder, and its Python has another.
- In a message or an output, `...` stands for any text, and alone on a line for any number of lines.
- A block opts out with `notest` after its language, as in ```python notest. Other languages, such as `sh`, never run.
- Relative links lead to a file, and to a heading in it if they name one.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fault
from tests import reference_pages

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
CONTENTS, TUTORIAL = ROOT / "docs/README.md", ROOT / "docs/tutorial.md"
WITH_EXAMPLES = [page for page in PAGES if page != TUTORIAL]
FENCE = re.compile(r"^```(?P<info>.*)\n(?P<body>(?:.*\n)*?)```$", re.MULTILINE)
TITLED = re.compile(r'(?P<language>\w+) title="(?P<name>[^"]+)"')
CALL_TESTS = "\nfor _name in [each for each in globals() if each.startswith('test_')]: globals()[_name]()\n"


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page, language):
    return [match for match in FENCE.finditer(read(page)) if match["info"].strip() == language]


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in WITH_EXAMPLES if blocks(page, language)]


def file_name(block):
    titled = TITLED.fullmatch(block["info"].strip())
    return titled["name"] if titled else None


def save(folder, block):
    path = folder / file_name(block)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(block["body"], encoding="utf-8")


def line_of(block):
    return block.string.count("\n", 0, block.start("body"))


def placed(source, block, code):
    """`source`, and then `code` at the line that the block has in its page."""
    return source + "\n" * (line_of(block) - source.count("\n")) + code


def program_of(page):
    """The Python of a page, with a line that saves each file where the page shows it."""
    source = ""
    for block in FENCE.finditer(read(page)):
        if name := file_name(block):
            saving = (
                f"_file = __import__('pathlib').Path({name!r}); _file.parent.mkdir(parents=True, exist_ok=True); "
                f"_file.write_text({block['body']!r}, encoding='utf-8'); __import__('importlib').invalidate_caches()\n"
            )
            source = placed(source, block, saving)
        elif block["info"].strip() == "python":
            source = placed(source, block, block["body"])
    return expecting_errors(source) + CALL_TESTS


def modules_of(page):
    """The Python of a page and of its files, under names of their own, so that one run of mypy can check every page."""
    modules, renamed = {}, {}

    def with_imports_renamed(code):
        for old, new in renamed.items():
            code = re.sub(rf"(?m)^( *)from {re.escape(old)} import ", rf"\1from {new} import ", code)
            code = re.sub(rf"(?m)^( *)import {re.escape(old)}$", rf"\1import {new} as {old}", code)
        return code

    for block in FENCE.finditer(read(page)):
        name, code = module_name(page), with_imports_renamed(block["body"])
        if (file_name(block) or "").endswith(".py"):
            name += f"_{line_of(block)}"
            renamed[file_name(block).removesuffix(".py").replace("/", ".")] = name
        elif block["info"].strip() != "python":
            continue
        modules[name] = placed(modules.get(name, ""), block, code)
    return modules


def module_of(page):
    return modules_of(page)[module_name(page)]


def module_name(page):
    return re.sub(r"\W", "_", f"page_{page.relative_to(ROOT).with_suffix('')}")


def pattern_of(expected):
    lines = (
        r"(?:.*\n)*" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in expected.splitlines()
    )
    return "".join(lines)


def expecting_errors(source):
    def rewrite(match):
        fits = f"__import__('re').fullmatch({pattern_of(match[2])!r}, f'{{_e.typename}}: {{_e.value}}\\n')"
        return f"with __import__('pytest').raises(Exception) as _e: {match[1]}\nassert {fits}, repr(_e.value)"

    return re.sub(r"^(\S.*)\n# raises (.*)$", rewrite, source, flags=re.MULTILINE)


def python(folder, *arguments, stdout=subprocess.PIPE):
    """What it printed is in `stdout`, or in `stderr` if stdout is sent elsewhere."""
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT), "MYPYPATH": str(ROOT), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.STDOUT if stdout == subprocess.PIPE else subprocess.PIPE,
        encoding="utf-8",
        timeout=300,
    )


def terminal(folder, words):
    """The exit status and what a terminal would show."""
    if words[-2:-1] == [">"]:
        with (folder / words[-1]).open("w") as file:
            result = python(folder, "-m", *words[:-2], stdout=file)
        return result.returncode, result.stderr
    result = python(folder, "-m", *words)
    return result.returncode, result.stdout


def session(body):
    """Each command of a console block, with the output that is shown for it."""
    before, *commands = re.split(r"^\$ ", body, flags=re.MULTILINE)
    assert not before, "a console block starts with a command"
    return [each.split("\n", 1) for each in commands]


@pytest.fixture
def clone(tmp_path):
    """It lacks the examples' tests, so that `$ pytest` finds only those of the page."""
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples", ignore=shutil.ignore_patterns("test_*"))
    return tmp_path


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, clone):
    program = clone / f"{module_name(page)}.py"
    program.write_text(program_of(page), encoding="utf-8")
    result = python(clone, program.name)
    assert result.returncode == 0, result.stdout


def test_python_examples_pass_strict_type_checking(tmp_path):
    """It runs at the top of the project, so that it uses the cache that checking the source has left."""
    for page in WITH_EXAMPLES:
        for name, source in modules_of(page).items():
            (tmp_path / f"{name}.py").write_text(source, encoding="utf-8")
    result = python(ROOT, "-m", "mypy", "--strict", *tmp_path.glob("*.py"), *(ROOT / "docs/examples").rglob("*.py"))
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_print_what_the_page_shows(page, clone):
    status = None
    for block in FENCE.finditer(read(page)):
        if file_name(block):
            save(clone, block)
        for command, expected in session(block["body"]) if block["info"].strip() == "console" else ():
            if command == "echo $?":
                output = f"{status}\n"
            else:
                assert command.split()[0] in ("admission", "pytest"), "no other program runs; use sh, or notest"
                status, output = terminal(clone, shlex.split(command))
            assert re.fullmatch(pattern_of(expected), output), f"$ {command}\n{output}"


def prose(page):
    return FENCE.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_front_page_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\((.+?)\)", read(CONTENTS), flags=re.MULTILINE)
    pages = {page.relative_to(CONTENTS.parent).as_posix() for page in PAGES[2:] if page != CONTENTS}
    assert pages - set(listed) == set()


@pytest.mark.parametrize("name", reference_pages.GENERATED)
def test_a_generated_page_is_up_to_date(name):
    page = read(reference_pages.FOLDER / name)
    assert page.splitlines() == reference_pages.current(name).splitlines(), "run: python -m tests.reference_pages"


def test_every_code_that_the_source_spells_out_is_listed():
    source = "".join(read(file) for package in ("admission", "api_types") for file in (ROOT / package).rglob("*.py"))
    codes = set(re.findall(r'(?:\bcode=|\bmismatch\(|\bUnreadable\(|\bProblem\([\w.]+,)\s*"([A-Za-z-]+)"', source))
    defaults = {getattr(fault, name)("").code for name in fault.__all__ if name[0].isupper()}
    listed = set(re.findall(r"^\| `([A-Za-z-]+)` \|", read(ROOT / "docs/reference/errors.md"), flags=re.MULTILINE))
    assert codes
    assert (codes | defaults) - listed == set()
