#ifndef RLX_RUNTIME_CORE_PARAMETERS_H
#define RLX_RUNTIME_CORE_PARAMETERS_H

#include "rlx/Runtime/Core/File.h"
#include "rlx/Runtime/Core/Memory.h"

#include <map>

namespace rlxrt {

/// The strings of a safetensors file's `__metadata__`.
using Metadata = std::map<std::string, std::string>;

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
  };

  /// Adds the tensors of a safetensors file, or of the shards that an index
  /// names. Throws, and adds none, if one is malformed or repeats a name.
  Metadata load(const std::string &path);
  /// Likewise for the contents of one safetensors file.
  Metadata load(const std::shared_ptr<FileContents> &file);
  /// Throws if the name is taken.
  void add(const std::string &name, Entry entry);
  void add(const std::string &name, const SharedTensor &tensor) {
    add(name, Entry{{}, tensor.view, {}, tensor.owner});
  }

  /// Null if there is no such tensor.
  const Entry *find(const std::string &name) const;
  std::vector<std::string> getNames() const;

private:
  void loadShards(std::string_view index, const std::string &folder);
  void take(Parameters &other);
  std::map<std::string, Entry> entries;
};

/// The file is replaced at once, and is on the disk when this returns.
void saveSafetensors(const std::string &path,
                     std::span<const std::string> names,
                     std::span<const SharedTensor> tensors,
                     const Metadata &metadata = {});

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_PARAMETERS_H
