#include "rlx/Runtime/Core/File.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/Memory.h"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace rlxrt {

static std::string getSystemReason() {
  return std::generic_category().message(errno);
}

FileDescriptor::~FileDescriptor() {
  if (fd >= 0)
    close(fd);
}

void FileDescriptor::write(Bytes bytes) const {
  while (!bytes.empty()) {
    ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0)
      bytes = bytes.subspan(written);
    else if (errno != EINTR)
      throw Error("{}", getSystemReason());
  }
}

FileContents::FileContents(std::string copy)
    : copy(std::move(copy)), bytes(asBytes(this->copy)) {}

FileContents::~FileContents() {
  if (isMapped())
    munmap(const_cast<std::byte *>(bytes.data()), bytes.size());
}

std::shared_ptr<FileContents> FileContents::read(const std::string &path) {
  auto failure = [&] {
    return Error("cannot read '{}': {}", path, getSystemReason());
  };
  FileDescriptor file(path == "-" ? dup(STDIN_FILENO)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0)
    throw failure();

  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    auto contents = std::make_shared<FileContents>();
    auto size = static_cast<size_t>(status.st_size);
    void *mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (mapping == MAP_FAILED)
      throw failure();
    contents->bytes = {static_cast<std::byte *>(mapping), size};
    contents->path = path;
    contents->file = std::move(file);
    contents->modified = status.st_mtim;
    return contents;
  }
  if (S_ISDIR(status.st_mode))
    throw Error("cannot read '{}': it is a folder; name a file in it", path);
  if (S_ISCHR(status.st_mode) && path != "-" && path != "/dev/null")
    throw Error("cannot read '{}': it is a device", path);

  std::string copy;
  std::array<char, 65536> chunk;
  while (ssize_t count = ::read(file.get(), chunk.data(), chunk.size())) {
    if (count > 0)
      copy.append(chunk.data(), count);
    else if (errno != EINTR)
      throw failure();
    // Growing it once more would take three times as much.
    if (std::ssize(copy) > getMemoryLimit() / 4)
      throw Error("cannot read '{}': it has not ended after {} bytes; save it "
                  "as a file",
                  path, copy.size());
  }
  return std::make_shared<FileContents>(std::move(copy));
}

void FileContents::evict(Bytes part) const {
  if (!isMapped() || part.empty())
    return;
  // The mapping starts on a page. Evicting a neighbour's bytes is harmless.
  size_t slack = (part.data() - bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte *>(part.data() - slack), part.size() + slack,
          MADV_DONTNEED);
}

void FileContents::stream(Bytes part,
                          const std::function<void(Bytes)> &take) const {
  constexpr size_t pieceSize = size_t{4} << 20;
  while (!part.empty()) {
    Bytes piece = part.first(std::min(part.size(), pieceSize));
    take(piece);
    evict(piece);
    part = part.subspan(piece.size());
  }
}

/// A file that was replaced by renaming another is unchanged: it has only lost
/// its name.
void FileContents::checkUnchanged() const {
  struct stat status = {};
  if (fstat(file.get(), &status) != 0 || status.st_size != std::ssize(bytes) ||
      status.st_mtim.tv_sec != modified.tv_sec ||
      status.st_mtim.tv_nsec != modified.tv_nsec)
    throw Error("'{}' has been written to since it was opened", path);
  if (isLost)
    throw Error("cannot read '{}': a part of it has gone", path);
}

/// The same for all paths of one file, or of one that is yet to be. It is empty
/// for a device or a pipe, which loses nothing by being written to.
static std::string identify(const std::string &path) {
  namespace fs = std::filesystem;
  if (struct stat status = {}; stat(path.c_str(), &status) == 0)
    return S_ISREG(status.st_mode)
               ? fmt::format("{}:{}", status.st_dev, status.st_ino)
               : "";
  std::error_code error;
  return path.empty() ? fs::path()
                      : fs::weakly_canonical(fs::absolute(path, error), error);
}

void checkOutputs(std::span<const NamedFile> outputs,
                  std::span<const NamedFile> inputs) {
  // Each path is looked up once, as a stream of calls may have thousands.
  std::map<std::string, const NamedFile *> seen;
  for (const NamedFile &input : inputs)
    seen.emplace(identify(input.path == "-" ? "/dev/stdin" : input.path),
                 &input);
  for (const NamedFile &output : outputs) {
    std::string identity =
        identify(output.path == "-" ? "/dev/stdout" : output.path);
    auto [first, isNew] = seen.emplace(identity, &output);
    if (!isNew && !identity.empty())
      throw Error("{} '{}' and {} '{}' are one file, which would be "
                  "overwritten; write to another",
                  output.role, output.path, first->second->role,
                  first->second->path);
  }
}

OutputFile::OutputFile(std::string name) : path(std::move(name)) {
  if (path == "-") {
    file = FileDescriptor(dup(STDOUT_FILENO));
    return;
  }
  namespace fs = std::filesystem;
  std::error_code error;
  fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    file = FileDescriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    // Write through a symbolic link, and not over it.
    destination = fs::exists(status) ? fs::canonical(path).string() : path;
    temporary = fs::path(destination)
                    .replace_filename(
                        fmt::format(".rlx-{:08x}.tmp", std::random_device()()));
    if (fs::exists("/proc/self/fd", error))
      file =
          FileDescriptor(open(fs::path(temporary).replace_filename(".").c_str(),
                              O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
    isAnonymous = file.get() >= 0;
    if (!isAnonymous)
      file = FileDescriptor(open(
          temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  if (file.get() < 0)
    throw Error("cannot write '{}': {}", path, getSystemReason());
  // A private file stays private when it is replaced.
  if (fs::is_regular_file(status))
    fchmod(file.get(),
           static_cast<mode_t>(status.permissions() & fs::perms::all));
}

OutputFile::~OutputFile() {
  if (!temporary.empty())
    unlink(temporary.c_str());
}

void OutputFile::write(Bytes bytes) {
  about(path == "-" ? "cannot write to the standard output"
                    : fmt::format("cannot write '{}'", path),
        [&] { file.write(bytes); });
}

void OutputFile::commit(bool isDurable) {
  if (temporary.empty())
    return;
  if ((isDurable && fsync(file.get()) != 0) ||
      (isAnonymous &&
       linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file.get()).c_str(),
              AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
      rename(temporary.c_str(), destination.c_str()) != 0)
    throw Error("cannot write '{}': {}", path, getSystemReason());
  temporary.clear();
}

} // namespace rlxrt
