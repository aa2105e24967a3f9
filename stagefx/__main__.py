"""The entry point of `python -m stagefx`."""

from stagefx.cli.main import main

if __name__ == "__main__":
    main()
