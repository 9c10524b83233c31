#ifndef RLX_RUNTIME_CORE_FILE_H
#define RLX_RUNTIME_CORE_FILE_H

#include "rlx/Runtime/Core/TensorType.h"

#include <atomic>
#include <functional>
#include <memory>

namespace rlxrt {

/// Owns a file descriptor.
class FileDescriptor {
public:
  explicit FileDescriptor(int fd = -1) : fd(fd) {}
  FileDescriptor(FileDescriptor &&other) noexcept { std::swap(fd, other.fd); }
  FileDescriptor &operator=(FileDescriptor &&other) noexcept {
    std::swap(fd, other.fd);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd; }
  /// Throws the system's reason if not everything could be written.
  void write(Bytes bytes) const;

private:
  int fd = -1;
};

/// Read-only bytes: a mapped file where that is possible, else a copy. A
/// mapping shows what others write to the file. So bytes that are read long
/// after it was opened must be read inside `readUnchanged`.
class FileContents {
public:
  /// `-` is the standard input.
  static std::shared_ptr<FileContents> read(const std::string &path);
  explicit FileContents(std::string copy = {});
  FileContents(const FileContents &) = delete;
  FileContents &operator=(const FileContents &) = delete;
  ~FileContents();

  Bytes getBytes() const { return bytes; }
  /// Drops the pages of `part` from memory. They stay readable.
  void evict(Bytes part) const;
  /// Hands `part` over a piece at a time, and evicts each piece.
  void stream(Bytes part, const std::function<void(Bytes)> &take) const;

private:
  friend class MappingGuard;
  bool isMapped() const { return file.get() >= 0; }
  void checkUnchanged() const;

  std::string copy;
  Bytes bytes;
  // Of a mapped file.
  std::string path;
  FileDescriptor file;
  timespec modified = {};
  std::atomic<bool> isLost = false;
};

/// Runs `read`, which may use the bytes of `files` on any thread. It throws if
/// one of them has been written to since it was opened, and one that is cut
/// short meanwhile raises no signal. A null file is ignored.
void readUnchanged(std::span<const std::shared_ptr<FileContents>> files,
                   const std::function<void()> &read);

/// A file of a run, and what a message calls it, like `--output`.
struct NamedFile {
  std::string role, path;
};

/// Throws if one of `outputs` is one of `inputs` or another output, however the
/// paths are spelled. An empty path is no file.
void checkOutputs(std::span<const NamedFile> outputs,
                  std::span<const NamedFile> inputs);

/// A file that appears under its name, whole, when it is committed, or never.
/// The name `-` is the standard output.
class OutputFile {
public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  void write(Bytes bytes);
  /// If it `isDurable`, a loss of power too leaves the old file or the new.
  void commit(bool isDurable = false);

private:
  std::string path, destination;
  /// Empty for a device or pipe, which is written directly.
  std::string temporary;
  FileDescriptor file;
  /// It has no name yet, so a process that is killed leaves nothing behind.
  bool isAnonymous = false;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_FILE_H
