import gc
import os
import stat
import subprocess
import sys
import traceback
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from depbayes.montecarlo import calls, isolation
from depbayes.montecarlo.loading import forget_users_modules
from depbayes.montecarlo.own import Session, sessions


@pytest.fixture(autouse=True)
def _no_users_code_outlives_its_test(tmp_path_factory):
    """Many tests name their module `mine`."""
    yield
    sessions.pop().close()
    sessions.append(Session())
    forget_users_modules([tmp_path_factory.getbasetemp()])


@pytest.fixture(autouse=True, scope="module")
def _quick_children(request):
    """A fork saves each test a second of imports. A module may set `NEW_PYTHONS` to do without."""
    with pytest.MonkeyPatch.context() as patch:
        if not getattr(request.module, "NEW_PYTHONS", False):
            patch.setattr(isolation, "subprocess", SimpleNamespace(**vars(subprocess)))
            patch.setattr(isolation.subprocess, "Popen", Fork)
        yield


class Fork(subprocess.Popen):
    def _execute_child(self, command, _program, _before, _close, kept, *_rest):
        self._child_created, self.pid = True, os.fork()
        if self.pid:
            return
        try:
            gc.freeze()  # What the parent holds is not ours to finalise.
            os.setsid()
            for handle in set(range(3, 3 + 2 * psutil.Process().num_fds())) - set(kept):
                with suppress(OSError):  # Another child's socket must close with that child.
                    if not stat.S_ISREG(os.fstat(handle).st_mode):
                        os.dup2(0, handle)
            sys.argv = command[3:]
            calls._callers.clear()
            calls.logging.root.handlers.clear()
            isolation.answer()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
