// Opens a library as privately as can be, and runs its `main`.
#define _GNU_SOURCE
#include <dlfcn.h>

int main(int argc, char** argv) {
  void* library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  return ((int (*)(void))dlsym(library, "main"))();
}
