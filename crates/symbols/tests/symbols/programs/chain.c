// Calls that are exported, hidden and inlined. Tests find their lines by the comments.
void dump(void);

static volatile int calls;

static inline __attribute__((always_inline)) void inlined(void) {
  dump();  // in inlined
  calls++;
}

static __attribute__((noipa)) void hidden(void) {
  calls++;
  inlined();  // in hidden
}

void exported(void) {
  hidden();  // in exported
  calls++;
}
