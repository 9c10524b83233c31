#ifndef RLX_TOOLS_RLX_RUN_FLAGS_H
#define RLX_TOOLS_RLX_RUN_FLAGS_H

#include "Tool.h"

namespace rlxtool {

/// The value of a --board.
struct BoardFlag {
  explicit BoardFlag(const std::string &text);

  std::optional<int> rank;
  std::string path;
};

struct Flags {
  void addTo(CLI::App &app);
  int getThreads() const;
  /// Throws if the run would write over one of its own files.
  void protectFiles();

  ProgramFlags program;
  std::vector<std::string> inputs, outputs, expectedOutputs;
  int threads = 0;
  std::optional<int> gpu;
  size_t calls = 1;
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
