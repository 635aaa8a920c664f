// Usage: loads PLUGIN ROCTX. Loads and unloads both, in each of four ways.
#define _GNU_SOURCE
#include <dlfcn.h>

int main(int argc, char** argv) {
  int modes[] = {RTLD_LAZY, RTLD_NOW | RTLD_DEEPBIND, RTLD_LAZY | RTLD_DEEPBIND,
                 RTLD_NOW | RTLD_GLOBAL};
  for (int i = 0; i < 4; i++) {
    void* library = dlopen(argv[1], modes[i]);
    ((void (*)(void))dlsym(library, "work"))();
    dlclose(library);
    library = dlopen(argv[2], modes[i]);
    ((void (*)(const char*))dlsym(library, "roctxMarkA"))("by handle");
    dlclose(library);
  }
}
