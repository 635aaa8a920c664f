// Links an OpenMP runtime and asks it a question, but runs nothing on it.
#include <omp.h>

int main(void) { return omp_get_max_threads() < 1; }
