#include "rlx/Codegen/LLVM/Link.h"

#include "rlx/Runtime/Core/HostCpu.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Error.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <future>
#include <link.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

using namespace mlir;
using namespace mlir::rlx;

std::shared_mutex &rlx::getLLVMOptionsMutex() {
  static auto &mutex = *new std::shared_mutex;
  return mutex;
}

/// The path of a system library, as the dynamic linker finds it.
static std::string findLibrary(const char *name) {
  void *handle = dlopen(name, RTLD_LAZY);
  if (!handle)
    return name;
  link_map *map = nullptr;
  std::string path =
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0
          ? map->l_name
          : name;
  dlclose(handle);
  return path;
}

/// What comes out of a pipe, until it is empty and `end` has been signalled.
/// The pipe may never close, since another thread can fork.
static std::string drain(int pipe, int end) {
  std::string contents;
  std::array<char, 1 << 16> piece;
  for (bool hasEnded = false;;) {
    std::array<pollfd, 2> waits{{{pipe, POLLIN, 0}, {end, POLLIN, 0}}};
    if (poll(waits.data(), waits.size(), -1) < 0)
      continue;
    if (waits[0].revents)
      contents.append(
          piece.data(),
          std::max<ssize_t>(read(pipe, piece.data(), piece.size()), 0));
    else if (std::exchange(hasEnded, true))
      return contents;
  }
}

static std::string getPath(int file) {
  return "/proc/self/fd/" + std::to_string(file);
}

FailureOr<std::string> rlx::linkObjects(ArrayRef<SmallString<0>> objects,
                                        StringRef architecture, Location loc) {
  auto fail = [&](const Twine &reason) {
    return LogicalResult(emitError(loc)
                         << "cannot link the program: " << reason);
  };
  // For a regular file, the linker would take over the process's signals.
  std::array<int, 2> output;
  if (pipe2(output.data(), O_CLOEXEC) != 0)
    return fail(llvm::errnoAsErrorCode().message());
  int end = eventfd(0, EFD_CLOEXEC);
  SmallVector<int> files{output[0], output[1], end};
  llvm::scope_exit closeAll([&] { llvm::for_each(files, close); });
  if (end < 0)
    return fail(llvm::errnoAsErrorCode().message());
  SmallVector<std::string> command{"ld.lld",      "-shared",
                                   "--as-needed", "--threads=1",
                                   "-o",          getPath(output[1])};
  for (StringRef object : objects) {
    int file = memfd_create("rlx", MFD_CLOEXEC);
    if (file < 0)
      return fail(llvm::errnoAsErrorCode().message());
    files.push_back(file);
    llvm::raw_fd_ostream stream(file, /*shouldClose=*/false,
                                /*unbuffered=*/true);
    stream << object;
    if (std::error_code error = stream.error()) {
      stream.clear_error();
      return fail(error.message());
    }
    command.push_back(getPath(file));
  }
  // libgcc has the f16 conversions for processors without them. For another
  // architecture these are left to the runtime, which has them loaded.
  if (architecture == StringRef(rlxrt::getHostArchitecture()))
    command.append({"--no-undefined", findLibrary("libm.so.6"),
                    findLibrary("libc.so.6"), findLibrary("libgcc_s.so.1")});

  std::string errors;
  llvm::raw_string_ostream stream(errors);
  std::scoped_lock lock(getLLVMOptionsMutex());
  std::future linked = std::async(std::launch::async, drain, output[0], end);
  lld::Result result = lld::lldMain(
      llvm::map_to_vector(command, std::mem_fn(&std::string::c_str)), stream,
      stream, {{lld::Gnu, &lld::elf::link}});
  eventfd_write(end, 1);
  if (result.retCode != 0)
    return fail(errors);
  return linked.get();
}
