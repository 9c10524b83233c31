#ifndef RLX_RUNTIME_CORE_FILE_H
#define RLX_RUNTIME_CORE_FILE_H

#include "rlx/Runtime/Core/TensorType.h"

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

/// Read-only bytes: a mapped file where that is possible, else a copy.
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

private:
  std::string copy;
  Bytes bytes;
  bool isMapped = false;
};

/// A file that appears under its name, whole, when it is committed, or never.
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
