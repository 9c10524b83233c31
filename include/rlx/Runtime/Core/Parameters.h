#ifndef RLX_RUNTIME_CORE_PARAMETERS_H
#define RLX_RUNTIME_CORE_PARAMETERS_H

#include "rlx/Runtime/Core/File.h"
#include "rlx/Runtime/Core/Memory.h"

#include <map>
#include <set>

namespace rlxrt {

/// The strings of a safetensors file's `__metadata__`.
using Metadata = std::map<std::string, std::string>;

/// Before the name of an argument: the tensor is the first value of that state,
/// and binds nothing.
inline const std::string kStatePrefix = "rlx_state:";

/// Named tensors, in mapped safetensors files or in the caller's memory.
class Parameters {
public:
  struct Entry {
    /// As the file spells it, like `F32`.
    std::string dtype;
    /// Its element type is null if the runtime has none like `dtype`.
    TensorView view;
    /// One of these keeps the data alive.
    std::shared_ptr<FileContents> file;
    std::shared_ptr<const void> owner;
    /// Whether its owner may yet write to it, as anyone may to a file.
    bool mayChange = true;
  };

  /// Adds the tensors of a safetensors file, or of the shards that an index
  /// names. Throws, and adds none, if one is malformed or repeats a name.
  Metadata load(const std::string &path);
  /// Likewise for the contents of one safetensors file.
  Metadata load(const std::shared_ptr<FileContents> &file);
  /// Throws if the name is taken.
  void add(const std::string &name, Entry entry);
  void add(const std::string &name, const SharedTensor &tensor,
           bool mayChange = true) {
    add(name, Entry{{}, tensor.view, {}, tensor.owner, mayChange});
  }

  /// Null if there is no such tensor.
  const Entry *find(const std::string &name) const;
  /// Those of first values are left out.
  std::vector<std::string> getNames() const;
  /// Of the files that were loaded by name, and of their shards.
  const std::vector<std::string> &getPaths() const { return paths; }

  /// Looks at the tensors whose names are not `used`. It throws for one that is
  /// named for a position, and for a file that has no other. It returns a
  /// warning that names the rest, which is empty if there are none.
  std::string checkLeftovers(const std::set<std::string> &used) const;

private:
  /// A file, with its shards if it has any.
  struct Source {
    std::string path;
    std::vector<std::string> names;
    bool isCheckpoint = false;
  };

  void loadShards(std::string_view index, const std::string &folder);
  void take(Parameters &other);
  std::map<std::string, Entry> entries;
  std::vector<Source> sources;
  std::vector<std::string> paths;
};

/// Runs `read` as the other `readUnchanged` does, for the files of `entries`.
void readUnchanged(std::span<const Parameters::Entry> entries,
                   const std::function<void()> &read);

/// Hands the bytes of a tensor on the host to `take`, a piece at a time. Those
/// of a file do not stay resident.
void stream(const Parameters::Entry &entry,
            const std::function<void(Bytes)> &take);

/// The file is replaced at once, and is on the disk when this returns.
void saveSafetensors(const std::string &path,
                     std::span<const std::string> names,
                     std::span<const SharedTensor> tensors,
                     const Metadata &metadata = {});

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_PARAMETERS_H
