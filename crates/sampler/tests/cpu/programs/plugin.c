#include "burn.h"

FUNCTION void NAME(void) { burn(100); }
void run(void) { NAME(); }
