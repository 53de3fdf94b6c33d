"""All that the runtime asks of the C library."""

from xdsl.dialects.builtin import f32, f64, i32, i64
from xdsl.ir import Attribute

from silad.lowering.llvm.emit.builder import Prototype
from silad.lowering.llvm.emit.routine import Routine
from silad.lowering.llvm.emit.types import ptr


def _function(name: str, result: Attribute | None, *inputs: Attribute) -> Routine:
    return Routine(Prototype(name, inputs, result))


malloc = _function("malloc", ptr, i64)
calloc = _function("calloc", ptr, i64, i64)
realloc = _function("realloc", ptr, ptr, i64)
free = _function("free", None, ptr)
mmap = _function("mmap", ptr, ptr, i64, i32, i32, i32, i64)
munmap = _function("munmap", i32, ptr, i64)
madvise = _function("madvise", i32, i64, i64, i32)

setjmp = Routine(Prototype("_setjmp", (ptr,), i32, ("returns_twice",)))
longjmp = Routine(Prototype("_longjmp", (ptr, i32), None, ("noreturn",)))
clock_gettime = _function("clock_gettime", i32, i32, ptr)
sched_yield = _function("sched_yield", i32)
getpid = _function("getpid", i32)
usleep = _function("usleep", i32, i32)

pthread_self = _function("pthread_self", i64)
pthread_create = _function("pthread_create", i32, ptr, ptr, ptr, ptr)
pthread_join = _function("pthread_join", i32, i64, ptr)
pthread_mutex_init = _function("pthread_mutex_init", i32, ptr, ptr)
pthread_mutex_lock = _function("pthread_mutex_lock", i32, ptr)
pthread_mutex_unlock = _function("pthread_mutex_unlock", i32, ptr)
pthread_mutex_destroy = _function("pthread_mutex_destroy", i32, ptr)
pthread_cond_init = _function("pthread_cond_init", i32, ptr, ptr)
pthread_cond_wait = _function("pthread_cond_wait", i32, ptr, ptr)
pthread_cond_signal = _function("pthread_cond_signal", i32, ptr)
pthread_cond_destroy = _function("pthread_cond_destroy", i32, ptr)
pthread_getattr_np = _function("pthread_getattr_np", i32, i64, ptr)
pthread_attr_getstack = _function("pthread_attr_getstack", i32, ptr, ptr, ptr)
pthread_attr_destroy = _function("pthread_attr_destroy", i32, ptr)
pthread_get_stackaddr_np = _function("pthread_get_stackaddr_np", i64, i64)
pthread_get_stacksize_np = _function("pthread_get_stacksize_np", i64, i64)

snprintf = Routine(Prototype("snprintf", (ptr, i64, ptr), i32, variadic=True))
strtod = _function("strtod", f64, ptr, ptr)
strtof = _function("strtof", f32, ptr, ptr)
atoi = _function("atoi", i32, ptr)
newlocale = _function("newlocale", ptr, i32, ptr, ptr)
strtod_l = _function("strtod_l", f64, ptr, ptr, ptr)
strtof_l = _function("strtof_l", f32, ptr, ptr, ptr)
memcmp = _function("memcmp", i32, ptr, ptr, i64)
strlen = _function("strlen", i64, ptr)
strcasecmp = _function("strcasecmp", i32, ptr, ptr)

open_ = Routine(Prototype("open", (ptr, i32), i32, variadic=True))
read = _function("read", i64, i32, ptr, i64)
write = _function("write", i64, i32, ptr, i64)
lseek = _function("lseek", i64, i32, i64, i32)
close = _function("close", i32, i32)
getchar = _function("getchar", i32)
access = _function("access", i32, ptr, i32)
remove = _function("remove", i32, ptr)
mkdir = _function("mkdir", i32, ptr, i32)
getcwd = _function("getcwd", ptr, ptr, i64)
getentropy = _function("getentropy", i32, ptr, i64)

errno = _function("__errno_location", ptr)
environ = _function("environ", None)
"""A variable. Only its address is taken, and to the linker that is the same."""
darwin_errno = _function("__error", ptr)
darwin_environ = _function("_NSGetEnviron", ptr)
darwin_argv = _function("_NSGetArgv", ptr)
