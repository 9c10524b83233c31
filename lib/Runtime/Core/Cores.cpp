// Which of the host's cores are this process's.

#include "rlx/Runtime/Core/Cgroup.h"
#include "rlx/Runtime/Core/HostCpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <sched.h>
#include <thread>
#include <unistd.h>

namespace rlxrt {

static constexpr const char *kRanksOnHost = "OMPI_COMM_WORLD_LOCAL_SIZE";

static int64_t countRanksOnHost() {
  const char *text = std::getenv(kRanksOnHost);
  return std::max(text ? std::strtol(text, nullptr, 10) : 1, 1L);
}

int getRankOnHost() {
  // Those of Open MPI, of MPICH and of Slurm.
  for (const char *name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"})
    if (const char *text = std::getenv(name))
      return static_cast<int>(std::max(std::strtol(text, nullptr, 10), 0L));
  return 0;
}

static std::optional<cpu_set_t> getAffinity(pid_t process) {
  cpu_set_t cores;
  return sched_getaffinity(process, sizeof(cores), &cores) == 0
             ? std::optional(cores)
             : std::nullopt;
}

static int64_t count(std::optional<cpu_set_t> cores) {
  return cores ? CPU_COUNT(&*cores) : std::thread::hardware_concurrency();
}

/// The entry that starts with `key`, in a file of /proc, without the key.
static std::optional<std::string> findEntry(pid_t process,
                                            std::string_view file,
                                            std::string_view key, char end) {
  std::ifstream entries(fmt::format("/proc/{}/{}", process, file));
  for (std::string entry; std::getline(entries, entry, end);)
    if (entry.starts_with(key))
      return entry.substr(key.size());
  return std::nullopt;
}

/// Those of `mpirun`, or of its daemon on this host. That is the nearest
/// ancestor that is no rank, as a script around this program would be.
static std::optional<cpu_set_t> getLauncherAffinity() {
  pid_t process = getppid();
  while (findEntry(process, "environ", kRanksOnHost, '\0'))
    process = static_cast<pid_t>(std::strtol(
        findEntry(process, "status", "PPid:", '\n').value_or("").c_str(),
        nullptr, 10));
  return getAffinity(process);
}

int getAvailableCores() {
  // These take a dozen files to read, and every loader asks.
  static const int64_t share = [] {
    int64_t cores = CgroupLimits::read().cores;
    if (countRanksOnHost() > 1)
      cores = std::min(cores, count(getLauncherAffinity()));
    return cores / countRanksOnHost();
  }();
  return static_cast<int>(
      std::max<int64_t>(std::min(count(getAffinity(0)), share), 1));
}

void undoDefaultBinding() {
  auto isSet = [](std::string_view parameter) {
    return std::getenv(fmt::format("OMPI_MCA_{}", parameter).c_str());
  };
  if (!isSet("orte_bound_at_launch") ||
      std::ranges::any_of(
          std::array{"hwloc_base_binding_policy", "hwloc_base_cpu_set",
                     "hwloc_base_cpu_list", "rmaps_base_mapping_policy",
                     "rmaps_base_cpus_per_proc", "rmaps_rank_file_path",
                     "orte_rankfile"},
          isSet))
    return;
  std::optional<cpu_set_t> all = getLauncherAffinity();
  if (all && count(getAffinity(0)) < count(all) / countRanksOnHost())
    sched_setaffinity(0, sizeof(*all), &*all);
}

} // namespace rlxrt
