#include "Cache.h"

#include "mlir/IR/MLIRContext.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

#include <link.h>

using namespace mlir;
using namespace mlir::rlx;
namespace fs = llvm::sys::fs;

/// The notes of RLX's, MLIR's and LLVM's libraries as they are loaded, which
/// have the linker's hash of each.
static std::string identifyBuild() {
  std::string notes;
  auto visit = [](dl_phdr_info *library, size_t, void *out) {
    StringRef name = llvm::sys::path::filename(library->dlpi_name);
    if (!name.starts_with("libRLXCompiler") && !name.starts_with("libMLIR.") &&
        !name.starts_with("libLLVM."))
      return 0;
    for (const auto &segment :
         ArrayRef(library->dlpi_phdr, library->dlpi_phnum))
      if (segment.p_type == PT_NOTE)
        static_cast<std::string *>(out)->append(
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            reinterpret_cast<const char *>(library->dlpi_addr +
                                           segment.p_vaddr),
            segment.p_memsz);
    return 0;
  };
  dl_iterate_phdr(visit, &notes);
  return notes;
}

static std::string findFolder() {
  SmallString<128> folder(
      llvm::sys::Process::GetEnv("RLX_CACHE_DIR").value_or(""));
  if (folder.empty()) {
    if (!llvm::sys::path::cache_directory(folder))
      return "";
    llvm::sys::path::append(folder, "rlx");
  }
  llvm::sys::path::append(folder, "artifacts");
  return folder.str().str();
}

llvm::Expected<CacheEntry> CacheEntry::get(ArrayRef<StringRef> inputs) {
  uint32_t megabytes = 2048;
  std::string size = llvm::sys::Process::GetEnv("RLX_CACHE_MB").value_or("");
  if (!size.empty() && !llvm::to_integer(size, megabytes, 10))
    return llvm::createStringError(
        "expected a whole number in RLX_CACHE_MB, got '" + size + "'");
  CacheEntry entry;
  if (megabytes == 0)
    return entry;
  entry.folder = findFolder();
  entry.maxBytes = uint64_t{megabytes} << 20;

  static const std::string build = identifyBuild();
  llvm::BLAKE3 hasher;
  hasher.update(build);
  for (StringRef input : inputs) {
    hasher.update(std::to_string(input.size()) + ":");
    hasher.update(input);
  }
  entry.key = llvm::toHex(hasher.final(), /*LowerCase=*/true);
  return entry;
}

/// LLVM's pruning removes only files with this prefix.
std::string CacheEntry::getPath() const { return folder + "/llvmcache-" + key; }

/// What follows the artifact, and ties it to the key.
std::string CacheEntry::getSeal(StringRef artifact) const {
  return llvm::formatv("{0}{1:x16}", key, llvm::xxh3_64bits(artifact));
}

std::optional<std::string> CacheEntry::read() const {
  int file = -1;
  if (folder.empty() || !fs::is_regular_file(getPath()) ||
      fs::openFileForRead(getPath(), file))
    return std::nullopt;
  llvm::scope_exit close([&] { (void)fs::closeFile(file); });
  // Volatile, or it would be mapped, and truncating it would be a signal.
  auto contents = llvm::MemoryBuffer::getOpenFile(
      file, getPath(), -1, /*RequiresNullTerminator=*/true,
      /*IsVolatile=*/true);
  if (!contents)
    return std::nullopt;
  StringRef bytes = (*contents)->getBuffer();
  StringRef seal = bytes.take_back(getSeal("").size());
  StringRef artifact = bytes.drop_back(seal.size());
  if (seal != getSeal(artifact))
    return std::nullopt;
  // Many file systems do not keep the time of access by themselves.
  (void)fs::setLastAccessAndModificationTime(file,
                                             std::chrono::system_clock::now());
  return artifact.str();
}

void CacheEntry::write(StringRef artifact) const {
  // Only the owner may write, since an artifact is code. LLVM's `TempFile`
  // would take over the signals of the program that RLX is a library of.
  int file = -1;
  SmallString<128> temporary;
  if (folder.empty() || artifact.size() > maxBytes ||
      fs::create_directories(folder, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::createUniqueFile(getPath() + ".%%%%%%%%", file, temporary))
    return;
  llvm::raw_fd_ostream stream(file, /*shouldClose=*/true);
  stream << artifact << getSeal(artifact);
  stream.close();
  if (stream.has_error() || fs::rename(temporary, getPath()))
    (void)fs::remove(temporary);
  stream.clear_error();

  llvm::CachePruningPolicy policy;
  policy.Interval = policy.Expiration = std::chrono::seconds(0);
  policy.MaxSizePercentageOfAvailableSpace = 0;
  policy.MaxSizeBytes = maxBytes;
  // Each write lists the folder.
  policy.MaxSizeFiles = 4096;
  (void)llvm::pruneCache(folder, policy);
}
