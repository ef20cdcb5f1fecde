"""`python -m linmod` is the `linmod` command."""

from linmod.cli import main

if __name__ == "__main__":
    main()
