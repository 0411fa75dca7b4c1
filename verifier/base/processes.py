"""Child processes that do not outlive their parent."""

import os
import threading
import time
from collections.abc import Callable

_POLL_SECONDS = 0.2


def when_orphaned(parent: int, action: Callable[[], object]) -> None:
    """Even a parent that is killed outright is noticed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        action()

    threading.Thread(target=watch, daemon=True).start()
