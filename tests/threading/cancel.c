// A loop that is cancelled, and a warning. Needs OMP_CANCELLATION=true.
int main(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; i++) {
#pragma omp cancel for
    }
  }
#pragma omp error at(execution) severity(warning) message("careful")
}
