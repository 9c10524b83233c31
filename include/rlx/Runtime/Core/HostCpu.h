#ifndef RLX_RUNTIME_CORE_HOSTCPU_H
#define RLX_RUNTIME_CORE_HOSTCPU_H

#include <string>
#include <string_view>
#include <vector>

namespace rlxrt {

/// Every optional feature of `architecture` that generated code may use, as
/// LLVM spells it. The compiler enables no other, so the runtime can always
/// tell whether an artifact runs here.
std::vector<std::string> getKnownFeatures(std::string_view architecture);
/// Those that this processor has, and that the operating system allows.
const std::vector<std::string> &getHostFeatures();
/// The ones among `needed` that it does not.
std::vector<std::string> findMissingFeatures(std::vector<std::string> needed);

/// `x86_64` or `aarch64`.
std::string_view getHostArchitecture();

/// The number of cores that the calling thread may use. Under `mpirun` that is
/// at most its rank's share of the host.
int getAvailableCores();

/// This process's place among the ranks of its host; 0 if it is no rank.
int getRankOnHost();

/// Unless told otherwise, Open MPI binds a rank to one core or socket, as if it
/// had one thread. Where that is less than the rank's share, this gives the
/// calling thread all the cores of `mpirun`. A binding that was asked for
/// stays.
void undoDefaultBinding();

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_HOSTCPU_H
