#ifndef RLX_TOOLS_RLX_RUN_TIMING_H
#define RLX_TOOLS_RLX_RUN_TIMING_H

#include <chrono>
#include <vector>

namespace rlxtool {

template <typename Action>
double measureMilliseconds(Action action) {
  auto start = std::chrono::steady_clock::now();
  action();
  auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(elapsed).count();
}

/// Times calls of `action`, until there are enough and they took long enough.
template <typename Action>
std::vector<double> repeat(size_t minRuns, double minMilliseconds,
                           Action action) {
  constexpr size_t maxRuns = 100000;
  std::vector<double> times;
  for (double total = 0; times.size() < minRuns ||
                         (total < minMilliseconds && times.size() < maxRuns);)
    total += times.emplace_back(measureMilliseconds(action));
  return times;
}

} // namespace rlxtool

#endif // RLX_TOOLS_RLX_RUN_TIMING_H
