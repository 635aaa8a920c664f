// In a library, this runs below the loader's entry point, before the program's.
void dump(void);

__attribute__((constructor)) void constructor(void) {
  dump();
  __asm__ volatile("");
}
