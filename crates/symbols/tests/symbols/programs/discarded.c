// Unused, so --gc-sections drops it. Its DWARF stays, and covers the first 12 KB of addresses.
static volatile int calls;

#define TIMES_4(x) x x x x

void discarded(void) { TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(calls++;))))) }
