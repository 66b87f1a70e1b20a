"""The entry point."""

import signal


def main() -> None:
    # Until the command has its own handlers there is nothing to clean up, and Python's would print a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from chartlint.cli.main import main

    main()


if __name__ == "__main__":
    main()
