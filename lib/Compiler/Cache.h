#ifndef RLX_LIB_COMPILER_CACHE_H
#define RLX_LIB_COMPILER_CACHE_H

#include "rlx/Compiler/Compiler.h"

#include <optional>

namespace mlir::rlx {

/// The place of one artifact in the cache on disk, which processes share. The
/// cache is an aid: an entry that cannot be read or written is a miss.
class CacheEntry {
public:
  /// Reads the settings from the environment, and fails if they are malformed.
  /// `inputs` is all that the artifact depends on, other than this build.
  static llvm::Expected<CacheEntry> get(llvm::ArrayRef<llvm::StringRef> inputs);

  /// Nothing if the entry is absent or damaged.
  std::optional<std::string> read() const;
  /// Appears whole or not at all. Evicts what has been unused the longest.
  void write(llvm::StringRef artifact) const;

private:
  std::string getPath() const;
  std::string getSeal(llvm::StringRef artifact) const;

  /// Empty if the cache is off.
  std::string folder;
  std::string key;
  uint64_t maxBytes = 0;
};

} // namespace mlir::rlx

#endif // RLX_LIB_COMPILER_CACHE_H
