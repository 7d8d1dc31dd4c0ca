"""`python -m faust_sketch`."""

from faust_sketch.cli import main

if __name__ == "__main__":
    main(prog_name="faust-sketch")
