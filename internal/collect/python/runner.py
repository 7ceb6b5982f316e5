"""Hosts one Ganglia Python module on behalf of gmond, under Python 3 or Python 2.

Both sides write one JSON value a line. gmond's first line says what to load,
and the answer is the module's descriptors or an error. Each later line is a list
of metric names, and each name gets its own answer, so that a callback that hangs
does not take the earlier values with it. The end of input means exit.
"""

import json
import numbers
import os
import re
import sys
import threading
import time
import traceback
import types

if sys.version_info[0] >= 3:
    import _thread
    import importlib.util
    import queue
    from collections.abc import Mapping
    from typing import IO, Any, Callable, Dict, List, Optional, Tuple
else:
    import imp
    import Queue as queue
    import thread as _thread
    from collections import Mapping

CLEANUP_SECONDS = 2
THREAD_SECONDS = 1  # for a new module's threads to take their first reading, or to die of it
MAX_TEXT = 1024  # more would not fit in a datagram
MAX_TRACEBACK = 3000  # more would not fit in a log line
STANDARD_LIBRARY = os.path.dirname(os.__file__)  # A line of the module says more than one of these.

PYTHON_2_ERROR = re.compile(
    r"No module named '(urllib2|urlparse|httplib|commands|ConfigParser|c?StringIO|Queue|cPickle|thread"
    r"|xmlrpclib|SocketServer|BaseHTTPServer|HTMLParser|cookielib|sets|md5|popen2|statvfs|exceptions)'"
    r"|name '(xrange|unicode|long|basestring|unichr|file|execfile|reduce|cmp|StandardError)' is not defined"
    r"|has no attribute '(has_key|iteritems|iterkeys|itervalues|maxint)'"
    r"|module '(string|urllib)' has no attribute"
    r"|bytes-like object|can't concat str to bytes|first arg must be bytes|\(not \"bytes\"\) to str"
    r"|'(dict_keys|dict_values|dict_items|map|filter|zip)' (object|has no len)"
    r"|not supported between instances of '(str' and '(int|float)|(int|float)' and 'str)'"
    r"|Missing parentheses in call|exception types must be parenthesized|leading zeros in decimal"
    r"|inconsistent use of tabs"
)
PYTHON_2_LINE = re.compile(r"\b(print|exec)\s+[^\s(=]|\b(except|raise)\b[^:]*,|`|<>|\b\d+L\b|\bur['\"]")
# What code raises when it is loaded by the wrong Python, or by one that lacks its libraries.
WRONG_PYTHON = (SyntaxError, ImportError, NameError, AttributeError, TypeError)

crashes = []  # type: List[Dict[str, object]]
new_threads = threading.Event()


def to_text(value, limit=MAX_TEXT):
    # type: (object, int) -> Optional[str]
    """Returns a string or number as text, and None for anything else."""
    if isinstance(value, bytes):
        return value[:limit].decode("utf-8", "replace")
    if isinstance(value, type(u"")):
        return value[:limit]
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if hasattr(value, "__float__"):
        return repr(getattr(value, "__float__")())
    return None


def native(text):
    # type: (Any) -> Any
    """Returns gmond's text as a str, which in Python 2 is bytes."""
    return text if isinstance(text, str) else text.encode("utf-8")


def failure():
    # type: () -> Dict[str, object]
    """Says in one line what the exception being handled is, and where it was raised."""
    kind, error, trace = sys.exc_info()
    if isinstance(error, SyntaxError):
        text = "%s:%s: %s" % (error.filename, error.lineno, error.msg)
        old = PYTHON_2_LINE.search(error.text or "")
    else:
        text, old = "".join(traceback.format_exception_only(kind, error)).strip(), None
        frames = [frame for frame in traceback.extract_tb(trace) if not frame[0].startswith("<")]
        frames = [frame for frame in frames if not frame[0].startswith(STANDARD_LIBRARY)] or frames
        if frames:
            text = "%s:%s: %s" % (frames[-1][0], frames[-1][1], text)
    return {
        "error": to_text(text),
        "python2": sys.version_info[0] >= 3 and bool(old or PYTHON_2_ERROR.search(text)),
        "wrong_python": isinstance(error, WRONG_PYTHON),
    }


def guarded(function):
    # type: (Callable[..., object]) -> Callable[..., None]
    """Wraps the body of a thread, to note its death."""
    def run(*args, **keywords):
        # type: (object, object) -> None
        try:
            function(*args, **keywords)
        except (Exception, SystemExit) as error:
            if isinstance(error, SystemExit) and not error.code:
                return
            trace = traceback.format_exc()[-MAX_TRACEBACK:].strip()
            crashes.append(dict(failure(), error=to_text(trace, MAX_TRACEBACK), thread_died=True))
    new_threads.set()
    return run


def watch_threads():
    # type: () -> None
    """Notes each thread that dies, as callbacks would go on returning what it last stored."""
    start, start_bare = threading.Thread.start, _thread.start_new_thread

    def start_guarded(thread):
        # type: (threading.Thread) -> None
        setattr(thread, "run", guarded(thread.run))
        start(thread)

    setattr(threading.Thread, "start", start_guarded)
    setattr(_thread, "start_new_thread", lambda function, *rest: start_bare(guarded(function), *rest))


def await_threads():
    # type: () -> bool
    """Gives new threads a moment, as until they have read something the callbacks return placeholders."""
    if not new_threads.is_set():
        return False
    new_threads.clear()
    time.sleep(THREAD_SECONDS)
    return True


def load(path, debug_level):
    # type: (str, int) -> types.ModuleType
    """Imports the module, with its neighbours and the "ganglia" module in reach."""
    ganglia = types.ModuleType("ganglia")
    vars(ganglia)["get_debug_msg_level"] = lambda: debug_level
    sys.modules["ganglia"] = ganglia
    directory, file = os.path.split(path)
    sys.path.append(directory)
    name = os.path.splitext(file)[0]
    if sys.version_info[0] >= 3:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(name, module)
        spec.loader.exec_module(module)
        return module
    else:
        return imp.load_source(name, path)


def describe(returned):
    # type: (Any) -> Tuple[List[List[Tuple[str, str]]], Dict[str, Callable[[str], object]]]
    """Splits what metric_init returned into lists of text pairs, and callbacks by name."""
    if isinstance(returned, Mapping):
        returned = [returned]
    if not hasattr(returned, "__iter__"):
        raise ValueError("metric_init must return a descriptor or a list of them, not %r" % (returned,))
    descriptors = []
    callbacks = {}  # type: Dict[str, Callable[[str], object]]
    for descriptor in returned:
        if not isinstance(descriptor, Mapping):
            continue
        texts = ((to_text(key), to_text(value)) for key, value in descriptor.items())
        pairs = sorted((key, value) for key, value in texts if key is not None and value is not None)
        name = next((value for key, value in pairs if key.lower() == "name"), "")
        if name and name not in callbacks:
            descriptors.append(pairs)
            callbacks[name] = descriptor.get("call_back", no_callback)
    return descriptors, callbacks


def no_callback(_name):
    # type: (str) -> None
    """Stands in for a callback that a descriptor lacks."""
    raise TypeError("its descriptor has no call_back")


def measure(callback, name):
    # type: (Callable[[str], object], str) -> Dict[str, object]
    """Calls one callback. Returning None is its way to say "unknown"."""
    try:
        value = callback(native(name))
        text = to_text(value)
        if text is None and value is not None:
            raise TypeError("its callback returned a %s, not a number or a string" % type(value).__name__)
        return {"value": text}
    except Exception:
        return failure()


def listen(requests, inbox):
    # type: (IO[bytes], queue.Queue[Any]) -> None
    """Passes on gmond's lines. When gmond has gone, ends the process even if the module hangs."""
    for line in iter(requests.readline, b""):
        inbox.put(json.loads(line.decode("utf-8")))
    inbox.put(None)
    time.sleep(CLEANUP_SECONDS)
    os._exit(1)


def take_standard_streams():
    # type: () -> Tuple[IO[bytes], IO[str]]
    """Keeps stdin and stdout for gmond. Whatever the module prints goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def serve():
    # type: () -> None
    """Loads the module and answers until the end of input."""
    requests, replies = take_standard_streams()

    def reply(answer):
        # type: (Dict[str, object]) -> None
        replies.write(json.dumps(answer) + "\n")
        replies.flush()

    inbox = queue.Queue()  # type: queue.Queue[Any]
    listener = threading.Thread(target=listen, args=(requests, inbox))
    listener.daemon = True
    listener.start()
    setup = inbox.get()
    watch_threads()
    try:
        module = load(native(setup["path"]), setup["debug_level"])
        params = dict((native(key), native(value)) for key, value in (setup["params"] or {}).items())
        descriptors, callbacks = describe(module.metric_init(params))
    except Exception:
        reply(failure())
        return
    await_threads()
    if not descriptors and threading.active_count() <= 2:  # With a thread of its own, it may be using gmetric.
        nothing = {"error": "its metric_init found no metrics", "wrong_python": True}
        reply(crashes[0] if crashes else nothing)
        return
    reply({"descriptors": descriptors})
    first_call = True
    names = inbox.get()
    while names is not None:
        for name in names:
            answer = measure(callbacks[name], name)
            if first_call and await_threads():  # Some modules start theirs only now.
                answer = measure(callbacks[name], name)
            first_call = False
            reply(crashes[0] if crashes else answer)
        names = inbox.get()
    if hasattr(module, "metric_cleanup"):
        module.metric_cleanup()


if __name__ == "__main__":
    # Threads that the module started must not keep the process alive.
    try:
        serve()
    except BaseException:
        sys.stderr.write(native(failure()["error"]) + "\n")
        os._exit(1)
    os._exit(0)
