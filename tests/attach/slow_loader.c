// Linked into a program, this makes the loader slow for every thread but the first. A fork is then
// sure to come while another thread is halfway through a dlopen, or holds the lock of the list.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

typedef int Visit(struct dl_phdr_info*, size_t, void*);

void* __libc_malloc(size_t);
static int (*iterate)(Visit*, void*);

__attribute__((constructor)) static void find_libc(void) {
  iterate = dlsym(RTLD_NEXT, "dl_iterate_phdr");
}

static int dawdle(struct dl_phdr_info* object, size_t bytes, void* data) {
  if (gettid() != getpid()) usleep(4000);
  return 1;
}

// The loader allocates with the program's malloc.
void* malloc(size_t bytes) {
  static __thread int calls;
  if (calls < 20) calls += dawdle(NULL, 0, NULL);
  return __libc_malloc(bytes);
}

int dl_iterate_phdr(Visit* visit, void* data) {
  iterate(dawdle, NULL);
  return iterate(visit, data);
}
