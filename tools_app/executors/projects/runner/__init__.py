"""The program that runs a project's tools, under the project's own interpreter.

It needs Python 3.9 and nothing installed, so it imports nothing of ours from outside this folder. A framework is
imported only if the project has imported it.
"""
