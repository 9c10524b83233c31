#ifndef RLX_TOOLS_RLX_RUN_FLAGS_H
#define RLX_TOOLS_RLX_RUN_FLAGS_H

#include "Tool.h"

namespace rlxtool {

struct Flags {
  void addTo(CLI::App &app);
  /// If it `sharesHost` with other ranks, the default is its part of the cores.
  int getThreads(bool sharesHost = false) const;

  ProgramFlags program;
  std::vector<std::string> inputs, outputs, expectedOutputs;
  int threads = 0;
  bool benchmark = false, verify = false, emulate = false;
  /// `-` for a table without a trace file.
  std::string profile;

  bool pipeline = false, listOps = false;
  std::vector<int64_t> cuts;
  std::vector<std::string> boards;
  std::string transport = "messages", train;
  double timeout = 0;
  int planRanks = 0;

private:
  void addMeshFlags(CLI::App &app);
};

} // namespace rlxtool

#endif // RLX_TOOLS_RLX_RUN_FLAGS_H
