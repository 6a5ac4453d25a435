"""`python -m jaxteach`."""

from jaxteach.cli.main import main

if __name__ == "__main__":
    main()
