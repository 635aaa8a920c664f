// Usage: driver exit|_exit|exec|fork [LIBRARY...]. Loads the libraries, starts the injected tool as
// the CUDA driver does, prints the copies of CUPTI that are then loaded, and leaves that way.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int print_cupti(struct dl_phdr_info* library, size_t size, void* unused) {
  if (strstr(library->dlpi_name, "libcupti"))
    dprintf(1, "%s\n", realpath(library->dlpi_name, NULL));
  return 0;
}

int main(int argc, char** argv) {
  for (int i = 2; i < argc; i++)
    if (!dlopen(argv[i], RTLD_LAZY)) return puts(dlerror()), 1;
  ((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY),
                        "InitializeInjection"))();
  dl_iterate_phdr(print_cupti, NULL);
  if (!strcmp(argv[1], "_exit")) _exit(0);
  if (!strcmp(argv[1], "exec")) execv("/bin/true", argv);
  if (!strcmp(argv[1], "fork") && fork()) wait(NULL);
}
