// Ignores SIGTERM and, inside one range, obeys its input: "N" makes N ranges and answers "ok".
#include "markers.h"

int main(void) {
  signal(SIGTERM, SIG_IGN);
  push("whole run");
  for (long count; scanf("%ld", &count) == 1; puts("ok"), fflush(stdout)) ranges("work", count);
  pop();
}
