"""Plain data as YAML that every parser reads alike."""

from __future__ import annotations

import json
import re
from typing import Any


def to_yaml(value: Any) -> str:
    import yaml

    def text(dumper: Any, string: str) -> Any:
        # Parsers differ on what else a bare 1e3, 0o7 or y may be, so all but plain words are quoted.
        is_plain = len(string) > 1 and re.fullmatch(r"[A-Za-z/][ -~]*", string)
        return dumper.represent_scalar("tag:yaml.org,2002:str", string, None if is_plain else '"')

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, text)
    plain = json.loads(json.dumps(value, default=str))
    return str(yaml.dump(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=10**9)).rstrip("\n")
