// Locks that are released out of order, taken twice, tested in vain, and released by another
// thread.
#include <omp.h>
#include <stdio.h>

int main(void) {
  omp_lock_t first, second;
  omp_nest_lock_t nested;
  omp_init_lock(&first);
  omp_init_lock(&second);
  omp_init_nest_lock(&nested);

  omp_set_lock(&first);
  omp_set_lock(&second);
  omp_unset_lock(&first);
  omp_unset_lock(&second);

  omp_set_nest_lock(&nested);
  omp_set_nest_lock(&nested);
  omp_unset_nest_lock(&nested);
  omp_unset_nest_lock(&nested);

  omp_set_lock(&first);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1 && !omp_test_lock(&first)) omp_unset_lock(&first);

  omp_destroy_lock(&first);
  printf("%p %p\n", (void*)&first, (void*)&second);
}
