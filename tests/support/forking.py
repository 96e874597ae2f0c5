"""Runs toolpin's command line in a process forked from one that has done the imports, which saves seconds each time."""

import multiprocessing
import os
import sys

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["pytest", "tests.support.preloaded"])


class Forked:
    """The part of `subprocess.Popen` that the tests use. The three streams are paths, and output is appended."""

    def __init__(self, arguments, cwd, env, stdout, stderr, stdin=os.devnull):
        self._process = CONTEXT.Process(target=_run, args=(arguments, cwd, env, stdin, stdout, stderr))
        self._process.start()
        self.pid = self._process.pid
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise TimeoutError(f"toolpin was still running after {timeout} s")
        return self.poll()


def _run(arguments, cwd, env, stdin, stdout, stderr):
    from toolpin.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(stdin, os.O_RDONLY), 0)
    sys.stdin = os.fdopen(0, closefd=False)
    for descriptor, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    sys.argv = ["toolpin", *map(str, arguments)]
    main()
