// A function with no linkage name in GCC's DWARF.
extern "C" void dump();

static volatile int calls;

namespace {
__attribute__((noipa)) void local(int value) {
  dump();
  calls = value;
}
}  // namespace

extern "C" void exported() {
  local(1);
  calls = 0;
}
