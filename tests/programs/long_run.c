// Makes 100 million short ranges, and then some slow ones for two and a half seconds.
#include "markers.h"

int main(void) {
  ranges("short", 100000000);
  for (int i = 0; i < 250; i++) push("slow"), usleep(10000), pop();
}
