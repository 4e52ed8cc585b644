#!/usr/bin/env python
from playground.cli import main

if __name__ == "__main__":
    main()
