// One of each of Kokkos's events, and a kernel that runs three times.
#include <Kokkos_Core.hpp>
#include <cstdio>

static void work() {
  Kokkos::View<double*> first("first", 1000), second("second", 1000);
  uint32_t section;
  Kokkos::Profiling::createProfileSection("phase", &section);

  Kokkos::Profiling::pushRegion("solve");
  for (int i = 0; i < 3; i++) {
    Kokkos::parallel_for("add", 1000, KOKKOS_LAMBDA(int at) { first(at) += 1; });
  }
  Kokkos::Profiling::startSection(section);
  Kokkos::deep_copy(second, first);
  Kokkos::Profiling::popRegion();

  double total = 0;
  Kokkos::parallel_reduce(
      "sum", 1000, KOKKOS_LAMBDA(int at, double& sum) { sum += second(at); }, total);
  Kokkos::Profiling::stopSection(section);
  Kokkos::parallel_scan(
      "prefix", 1000, KOKKOS_LAMBDA(int at, double& sum, bool) { sum += second(at); });

  // Before version 3.5, Kokkos tells tools of no fence by itself.
#if KOKKOS_VERSION < 30500
  uint64_t fence;
  Kokkos::Tools::beginFence("settle", 0, &fence);
  Kokkos::Tools::endFence(fence);
#else
  Kokkos::fence("settle");
#endif
  Kokkos::Profiling::markEvent("done");
  Kokkos::Profiling::destroyProfileSection(section);
  std::printf("%g\n", total);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  work();
}
