// A library that makes a range in its constructor, and one on request.
#include "markers.h"

__attribute__((constructor)) static void loaded(void) { ranges("constructor", 1); }

void work(void) { ranges("plugin", 1); }
