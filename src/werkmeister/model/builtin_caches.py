"""The caches that every home knows, written as the registry entries that a user could write."""

from __future__ import annotations

from typing import Any

_TOOLS = "tools/*"
"""Where a package manager that had to be provided is kept."""

ENTRIES: dict[str, dict[str, Any]] = {
    "npm": {
        "detect": ["package.json"],
        "env": {"npm_config_cache": "{path}"},
        "max_age": "30d",
        "whole": ["_npx/*"],
    },
    "pnpm": {
        "detect": ["pnpm-lock.yaml", "pnpm-workspace.yaml"],
        "env": {
            # pnpm 11 reads only the first two, and earlier versions only the last two.
            "pnpm_config_store_dir": "{path}/store",
            "pnpm_config_cache_dir": "{path}/metadata",
            "npm_config_store_dir": "{path}/store",
            "npm_config_cache_dir": "{path}/metadata",
        },
        "max_age": "30d",
        "whole": [_TOOLS, "metadata/dlx/*", "store/*/links", "store/*.db*"],
    },
    "yarn": {
        "detect": ["yarn.lock"],
        # Yarn 1 reads its settings under npm's prefix too. YARN_CACHE_FOLDER would reach current Yarn as well,
        # and take a repo's committed .yarn/cache out of use.
        "env": {"npm_config_cache_folder": "{path}/classic", "YARN_GLOBAL_FOLDER": "{path}/global"},
        "max_age": "30d",
        "whole": [_TOOLS, "classic/*/*"],
    },
    "bun": {
        "detect": ["bun.lock", "bun.lockb"],
        "env": {"BUN_INSTALL_CACHE_DIR": "{path}/packages"},
        "max_age": "30d",
        "whole": [_TOOLS, "packages/*"],
    },
    "turbo": {
        "detect": ["turbo.json", "turbo.jsonc"],
        "env": {"TURBO_CACHE_DIR": "{path}"},
        "max_age": "14d",
    },
    "pip": {
        "detect": ["requirements*.txt", "pyproject.toml", "setup.py", "Pipfile"],
        "env": {"PIP_CACHE_DIR": "{path}"},
        "max_age": "30d",
    },
    "uv": {
        "detect": ["uv.lock"],
        # A Python that uv fetches during an install must still be there in the service's own container.
        "env": {"UV_CACHE_DIR": "{path}/cache", "UV_PYTHON_INSTALL_DIR": "{path}/python"},
        "max_age": "30d",
        "whole": [_TOOLS, "cache/*/*"],
        "keep": ["python", "cache/.lock", "cache/.gitignore", "cache/CACHEDIR.TAG"],
    },
    "cargo": {
        "detect": ["Cargo.toml"],
        "env": {"CARGO_HOME": "{path}"},
        "max_age": "30d",
        "whole": ["registry/src/*/*", "registry/index/*", "git/db/*", "git/checkouts/*"],
        "keep": ["bin", ".*", "*.toml"],
        "links": ["~/.cargo/config.toml", "~/.cargo/credentials.toml"],
    },
    "go": {
        "detect": ["go.mod", "go.work"],
        "env": {"GOMODCACHE": "{path}/modules", "GOCACHE": "{path}/build"},
        "max_age": "30d",
        "whole": ["modules"],
    },
    "maven": {
        "detect": ["pom.xml"],
        # MAVEN_ARGS, which Maven reads from 3.9 on, still holds where a service has its own MAVEN_OPTS.
        "env": {"MAVEN_OPTS": "-Dmaven.repo.local={path}", "MAVEN_ARGS": "-Dmaven.repo.local={path}"},
        "max_age": "90d",
    },
    "gradle": {
        "detect": ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        # Gradles that share a home pass its locks on over loopback, which two containers do not share.
        "env": {"GRADLE_USER_HOME": "{path}/{client}"},
        "max_age": "30d",
        "whole": ["*"],
        "links": ["~/.gradle/gradle.properties:host", "~/.gradle/init.d:host", "~/.gradle/init.gradle:host"],
    },
}
