// Preloaded into lakepack, it sends the process SIGKILL just before call number $KILL_AT of $KILL_CALL.

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static void* Next(const char* name) {
  static atomic_int calls;
  if (strcmp(name, getenv("KILL_CALL")) == 0 && ++calls == strtol(getenv("KILL_AT"), NULL, 10))
    raise(SIGKILL);
  return dlsym(RTLD_NEXT, name);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
#define WRAP(name, parameters, arguments) \
  int name parameters { return ((__typeof__(&(name)))Next(#name))arguments; }
// NOLINTEND(bugprone-macro-parentheses)

WRAP(fsync, (int file), (file))
WRAP(unlink, (const char* path), (path))
WRAP(renameat2, (int a, const char* from, int b, const char* to, unsigned flags), (a, from, b, to, flags))
WRAP(linkat, (int a, const char* from, int b, const char* to, int flags), (a, from, b, to, flags))
