"""Hosts one Ganglia Python module on behalf of gmond.

Both sides write one JSON value a line. gmond's first line says what to load,
and the answer is the module's descriptors or an error. Each later line is a list
of metric names, and each name gets its own answer, so that a callback that hangs
does not take the earlier values with it. The end of input means exit.
"""

import importlib.util
import json
import numbers
import os
import queue
import re
import sys
import threading
import time
import traceback
import types
from typing import IO, Any, Callable, Dict, List, Mapping, Optional, Tuple

Callback = Callable[[str], object]

CLEANUP_SECONDS = 2
MAX_TEXT = 1024  # more would not fit in a datagram

PYTHON_2_ERROR = re.compile(
    r"No module named '(urllib2|urlparse|httplib|commands|ConfigParser|c?StringIO|Queue|cPickle|thread"
    r"|xmlrpclib|SocketServer|BaseHTTPServer|HTMLParser|cookielib|sets|md5|popen2|statvfs|exceptions)'"
    r"|name '(xrange|unicode|long|basestring|unichr|file|execfile|reduce|cmp|StandardError)' is not defined"
    r"|has no attribute '(has_key|iteritems|iterkeys|itervalues|maxint)'"
    r"|module '(string|urllib)' has no attribute"
    r"|Missing parentheses in call|exception types must be parenthesized|leading zeros in decimal"
    r"|inconsistent use of tabs"
)
PYTHON_2_LINE = re.compile(r"\b(print|exec)\s+[^\s(=]|\b(except|raise)\b[^:]*,|`|<>|\b\d+L\b|\bur['\"]")


def explain(error: BaseException) -> str:
    """Says in one line what went wrong and where."""
    if isinstance(error, SyntaxError):
        text = "{}:{}: {}".format(error.filename, error.lineno, error.msg)
        old = PYTHON_2_LINE.search(error.text or "")
    else:
        text, old = "{}: {}".format(type(error).__name__, error), None
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
        if frames:
            text = "{}:{}: {}".format(frames[-1].filename, frames[-1].lineno, text)
    text = text[:MAX_TEXT]
    if old or PYTHON_2_ERROR.search(text):
        text += "; this is Python 2 code, and modules run under Python 3: convert it, for example with 2to3"
    return text


def to_text(value: object) -> Optional[str]:
    """Returns a string or number as text, and None for anything else."""
    if isinstance(value, bytes):
        return value[:MAX_TEXT].decode(errors="replace")
    if isinstance(value, str):
        return value[:MAX_TEXT]
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if hasattr(value, "__float__"):
        return repr(getattr(value, "__float__")())
    return None


def load(path: str, debug_level: int) -> types.ModuleType:
    """Imports the module, with its neighbours and the "ganglia" module in reach."""
    ganglia = types.ModuleType("ganglia")
    vars(ganglia)["get_debug_msg_level"] = lambda: debug_level
    sys.modules["ganglia"] = ganglia
    directory, file = os.path.split(path)
    sys.path.append(directory)
    spec = importlib.util.spec_from_file_location(os.path.splitext(file)[0], path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return module


def describe(returned: Any) -> Tuple[List[List[Tuple[str, str]]], Dict[str, Callback]]:
    """Splits what metric_init returned into lists of text pairs, and callbacks by name."""
    if isinstance(returned, Mapping):
        returned = [returned]
    if not hasattr(returned, "__iter__"):
        raise TypeError("metric_init must return a descriptor or a list of them, not {!r}".format(returned))
    descriptors = []
    callbacks: Dict[str, Callback] = {}
    for descriptor in returned:
        if not isinstance(descriptor, Mapping):
            continue
        texts = ((to_text(key), to_text(value)) for key, value in descriptor.items())
        pairs = [(key, value) for key, value in texts if key is not None and value is not None]
        name = next((value for key, value in pairs if key.lower() == "name"), "")
        if name and name not in callbacks:
            descriptors.append(pairs)
            callbacks[name] = descriptor.get("call_back", no_callback)
    return descriptors, callbacks


def no_callback(_name: str) -> None:
    """Stands in for a callback that a descriptor lacks."""
    raise TypeError("its descriptor has no call_back")


def measure(callback: Callback, name: str) -> Dict[str, Optional[str]]:
    """Calls one callback. Returning None is its way to say "unknown"."""
    try:
        value = callback(name)
        text = to_text(value)
        if text is None and value is not None:
            raise TypeError("its callback returned a {}, not a number or a string".format(type(value).__name__))
        return {"value": text}
    except Exception as error:
        return {"error": explain(error)}


def listen(requests: IO[bytes], inbox: "queue.Queue[Any]") -> None:
    """Passes on gmond's lines. When gmond has gone, ends the process even if the module hangs."""
    for line in requests:
        inbox.put(json.loads(line.decode()))
    inbox.put(None)
    time.sleep(CLEANUP_SECONDS)
    os._exit(1)


def take_standard_streams() -> Tuple[IO[bytes], IO[str]]:
    """Keeps stdin and stdout for gmond. Whatever the module prints goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def serve() -> None:
    """Loads the module and answers until the end of input."""
    requests, replies = take_standard_streams()
    inbox: "queue.Queue[Any]" = queue.Queue()
    threading.Thread(target=listen, args=(requests, inbox), daemon=True).start()
    setup = inbox.get()
    try:
        module = load(setup["path"], setup["debug_level"])
        descriptors, callbacks = describe(module.metric_init(setup["params"] or {}))
    except Exception as error:
        print(json.dumps({"error": explain(error)}), file=replies)
        return
    print(json.dumps({"descriptors": descriptors}), file=replies)
    names = inbox.get()
    while names is not None:
        for name in names:
            print(json.dumps(measure(callbacks[name], name)), file=replies)
        names = inbox.get()
    if hasattr(module, "metric_cleanup"):
        module.metric_cleanup()


if __name__ == "__main__":
    # Threads that the module started must not keep the process alive.
    try:
        serve()
    except BaseException as fatal:
        print(explain(fatal), file=sys.stderr)
        os._exit(1)
    os._exit(0)
