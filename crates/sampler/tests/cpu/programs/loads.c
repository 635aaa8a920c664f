// Loads, runs and unloads each library in turn, so that they take the same addresses.
#include <dlfcn.h>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    void* library = dlopen(argv[i], RTLD_NOW);
    ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
  }
}
