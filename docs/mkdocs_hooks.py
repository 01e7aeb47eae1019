"""The pages are written for a code host. These hooks make them work as a MkDocs site too."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(?ms)^```.*?^```$|`[^`]*`|\]\((?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>#[^)\s]*)?\)")
FENCE = re.compile(r'(?m)^(?P<opening>```\w+)(?: notest| title="(?P<title>[^"]+)")+$')
LANGUAGES = {".py": "python", ".yaml": "yaml", ".toml": "toml"}


def on_config(config):
    """The navigation is the front page's table of contents."""
    _, *sections = re.split(r"(?m)^## ", (DOCS / "README.md").read_text(encoding="utf-8"))
    config.nav = [{"Contents": "README.md"}]
    for section in sections:
        pages = re.findall(r"(?m)^\| \[(.+?)\]\((.+?)\)", section)
        config.nav.append({section.partition("\n")[0]: [{title: path} for title, path in pages]})


def on_files(files, config):
    """A link to an example, or to a file outside the docs, leads to a page that shows it."""
    waiting = [(page, Path(page.abs_src_path)) for page in files.documentation_pages() if page.inclusion.is_included()]

    def address_of(target):
        if target.is_relative_to(DOCS) and target.suffix in (".md", ".svg"):
            return target.relative_to(DOCS).as_posix()
        address = f"source/{re.sub(r'[^a-z0-9]+', '-', target.relative_to(ROOT).as_posix().lower()).strip('-')}.md"
        if files.get_file_from_path(address) is None:
            page = File.generated(config, address, content=shown(target), inclusion=InclusionLevel.NOT_IN_NAV)
            files.append(page)
            if target.suffix == ".md":
                waiting.append((page, target))
        return address

    for page, source in waiting:

        def relink(match, page=page, source=source):
            if not match["path"] or not (target := (source.parent / match["path"]).resolve()).exists():
                return match[0]  # it is code, or a broken link for MkDocs to report
            path = Path(os.path.relpath(address_of(target), Path(page.src_uri).parent))
            return f"]({path.as_posix()}{match['anchor'] or ''})"

        page.content_string = FENCE.sub(plain_fence, LINK.sub(relink, page.content_string))


def plain_fence(match):
    """MkDocs takes only a language after the backticks, so a file's name becomes a caption."""
    return f"**`{match['title']}`**\n\n{match['opening']}" if match["title"] else match["opening"]


def shown(target):
    """A file, or all the files of a folder, as Markdown."""
    if target.suffix == ".md":
        return target.read_text(encoding="utf-8")
    parts = [f"# {target.relative_to(ROOT).as_posix()}"]
    for file in sorted(target.rglob("*")) if target.is_dir() else [target]:
        inside = file.relative_to(target)
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in inside.parts):
            parts += [f"## `{inside.as_posix()}`"] if target.is_dir() else []
            parts.append(f"````{LANGUAGES.get(file.suffix, 'text')}\n{file.read_text(encoding='utf-8').rstrip()}\n````")
    return "\n\n".join(parts)
