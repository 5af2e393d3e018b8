"""Names that belong to a language or its standard library, and so need not be in a repository."""

import datetime
import functools
import importlib
import keyword
import pathlib
import re
import sys

_PYTHON_MODULES = """builtins abc asyncio collections collections.abc contextlib copy dataclasses
    datetime enum functools itertools json os os.path pathlib re subprocess threading time typing
    argparse concurrent.futures decimal hashlib logging shutil tempfile urllib.parse uuid weakref"""

_NAMES = """
    null nil undefined true false this self super void const let var static final async await
    public private protected interface struct enum trait impl defer select switch case catch throw
    string boolean number unknown never rune byte int32 int64 uint float64 usize u8 u32 u64 i32 i64
    GET POST PUT PATCH DELETE HEAD OPTIONS NULL SELECT INSERT UPDATE JOIN WHERE PATH HOME HEAD
    git grep rg sed awk curl make npm npx pnpm yarn node pip uv pytest cargo docker kubectl

    Array ArrayBuffer BigInt Boolean DataView Date Error Function Infinity Intl JSON Map Math NaN
    Number Object Promise Proxy RangeError Reflect RegExp Set String Symbol Uint8Array WeakMap
    WeakRef WeakSet decodeURI decodeURIComponent encodeURI encodeURIComponent globalThis isNaN
    parseFloat parseInt forEach flatMap toString toFixed toISOString startsWith endsWith indexOf
    AbortController AbortSignal Blob BroadcastChannel Buffer CustomEvent DOMParser Event
    EventEmitter EventSource EventTarget File FileReader FormData Headers IntersectionObserver
    MessageChannel MutationObserver ReadableStream Request ResizeObserver Response TextDecoder
    TextEncoder TransformStream URL URLSearchParams WebSocket Worker WritableStream XMLHttpRequest
    addEventListener removeEventListener querySelector querySelectorAll atob btoa clearInterval
    clearTimeout console crypto document fetch fs indexedDB localStorage navigator performance
    process queueMicrotask requestAnimationFrame require sessionStorage setImmediate setInterval
    setTimeout structuredClone window requestIdleCallback cancelAnimationFrame getComputedStyle
    matchMedia postMessage sendBeacon PerformanceObserver CompressionStream URLPattern SubtleCrypto
    AggregateError FinalizationRegistry Float32Array Int32Array SharedArrayBuffer Temporal
    AsyncLocalStorage allSettled findLast fromEntries hasOwn padStart replaceAll toSorted
    Awaited Exclude NonNullable Omit Partial Pick Readonly Record Required ReturnType
    React useCallback useContext useEffect useMemo useReducer useRef useState

    atomic bufio bytes context errors filepath fmt maps slices slog sort strconv strings sync
    RWMutex WaitGroup
    std core Arc AtomicBool AtomicUsize BTreeMap BTreeSet Box Cell Clone Cow Debug Default Display
    Drop Err HashMap HashSet Iterator LazyLock Mutex Ok OnceCell OnceLock Option PathBuf Rc RefCell
    Result RwLock Send Some Sync Vec VecDeque unwrap
    java javax kotlin ArrayList Arrays BigDecimal Collections Collectors CompletableFuture
    ConcurrentHashMap Duration ExecutorService IllegalArgumentException IllegalStateException
    Instant Integer IOException LinkedHashMap LocalDate LocalDateTime NullPointerException Objects
    Stream StringBuilder System Thread UUID
    CancellationToken Console DateTime Dictionary HttpClient IDisposable IEnumerable TimeSpan
    calloc free malloc memcpy memmove memset printf realloc size_t snprintf strcmp strlen strncpy
    shared_ptr unique_ptr Enumerable Hash StandardError Struct Codable DispatchQueue URLSession
"""
_BY_FORM = re.compile(r"__[a-z]+__|(?:HTML|SVG)\w*Element")


def has(name: str) -> bool:
    return name in _names() or bool(_BY_FORM.fullmatch(name))


def is_namespace(name: str) -> bool:
    """Whether whatever follows it after a dot is the platform's too."""
    return name not in ("self", "this", "super") and (
        name in sys.stdlib_module_names or name in _NAMES.split()
    )


@functools.cache
def _names() -> frozenset[str]:
    names = {*_NAMES.split(), *keyword.kwlist, *sys.stdlib_module_names}
    for module in _PYTHON_MODULES.split():
        names.update(dir(importlib.import_module(module)))
    for kind in (bytes, dict, list, set, str, datetime.datetime, pathlib.Path):
        names.update(dir(kind))
    return frozenset(names)
