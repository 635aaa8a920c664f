// Ends the program if a call of HIP or of one of its libraries fails.
#pragma once
#include <cstdio>
#include <cstdlib>

#define TRY(call) \
  if (int error = (call)) printf("%s: error %d\n", #call, error), exit(1)
