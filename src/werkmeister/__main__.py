"""The `werkmeister` command. What must start fast is dispatched before the command's libraries load."""

import sys

# First word -> module with a `main(arguments) -> int`.
_DIRECT = {
    "hook": "werkmeister.hooks.main",
    "_launch": "werkmeister.daemon.launcher",
    "_worker": "werkmeister.lifecycle.worker",
    "_relay": "werkmeister.daemon.relay",
    "_forwarder": "werkmeister.daemon.forwarder.main",
}


def main() -> None:
    words = sys.argv[1:]
    if words and words[0] in _DIRECT:
        sys.exit(__import__(_DIRECT[words[0]], fromlist=["main"]).main(words[1:]))
    import gc

    # Most of a short command's time is imports, during which the collector finds nothing.
    gc.set_threshold(50_000)
    if words in (["status"], ["status", "--json"]):
        import os

        from werkmeister.cli import showing_status

        # It has only read, and flushed what it printed, so Python's tidying up would just take time.
        os._exit(showing_status.main(words[1:]))
    from werkmeister.cli.app import run

    run(words)


if __name__ == "__main__":
    main()
