// Prints the median cost of launching an empty kernel, over many rounds.
#include <algorithm>
#include <chrono>
#include <vector>

#include "try.h"

int main() {
  // Long enough that each round pays its share of buffer handling and flushing.
  constexpr int ROUNDS = 9, LAUNCHES = 25000;
  std::vector<double> costs;
  for (int round = 0; round < ROUNDS; round++) {
    auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < LAUNCHES; launch++) empty<<<1, 1>>>();
    TRY(cudaDeviceSynchronize());
    costs.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count() /
        LAUNCHES);
  }
  std::sort(costs.begin(), costs.end());
  printf("{\"launch_us\": %f}\n", costs[ROUNDS / 2]);
}
