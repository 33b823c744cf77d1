"""Gives pip's single distribution the entry points that the packages declare in their setup.cfg."""

from configparser import ConfigParser
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class EntryPoints(MetadataHookInterface):
    def update(self, metadata):
        groups = {}
        for file in sorted(Path(self.root).glob("src/*/setup.cfg")):
            setup = ConfigParser()
            setup.read(file, encoding="utf-8")
            for group, lines in setup["options.entry_points"].items():
                for line in lines.strip().splitlines():
                    name, _, target = line.partition("=")
                    groups.setdefault(group, {})[name.strip()] = target.strip()
        metadata["scripts"] = groups.pop("console_scripts")
        metadata["entry-points"] = groups
